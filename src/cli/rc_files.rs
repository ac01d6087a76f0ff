//! Bazel's startup options that choose rc files.

use camino::Utf8PathBuf;

#[derive(clap::Args)]
#[command(next_help_heading = "Rc files")]
#[expect(clippy::struct_excessive_bools, reason = "Bazel's own switches")]
pub(super) struct RcArgs {
    /// A further rc file, read after the others; may repeat
    #[arg(long, value_name = "FILE", global = true)]
    bazelrc: Vec<Utf8PathBuf>,
    /// Do not read the system's rc file, such as /etc/bazel.bazelrc
    #[arg(long = "nosystem_rc", overrides_with_all = ["system_rc", "no_system_rc"], global = true)]
    no_system_rc: bool,
    /// Do not read the workspace's .bazelrc
    #[arg(long = "noworkspace_rc", overrides_with_all = ["workspace_rc", "no_workspace_rc"], global = true)]
    no_workspace_rc: bool,
    /// Do not read ~/.bazelrc
    #[arg(long = "nohome_rc", overrides_with_all = ["home_rc", "no_home_rc"], global = true)]
    no_home_rc: bool,
    /// Read no rc file at all
    #[arg(long = "ignore_all_rc_files", overrides_with_all = ["ignore_none", "ignore_all"], global = true)]
    ignore_all: bool,
    // Each of these only undoes an earlier use of its opposite.
    #[arg(long = "system_rc", hide = true, global = true)]
    system_rc: bool,
    #[arg(long = "workspace_rc", hide = true, global = true)]
    workspace_rc: bool,
    #[arg(long = "home_rc", hide = true, global = true)]
    home_rc: bool,
    #[arg(long = "noignore_all_rc_files", hide = true, global = true)]
    ignore_none: bool,
}

impl RcArgs {
    /// The options in Bazel's spelling.
    pub(super) fn startup_flags(&self) -> Vec<String> {
        let switches = [
            ("--nosystem_rc", self.no_system_rc),
            ("--noworkspace_rc", self.no_workspace_rc),
            ("--nohome_rc", self.no_home_rc),
            ("--ignore_all_rc_files", self.ignore_all),
        ];
        let given = switches.iter().filter(|(_, is_given)| *is_given);
        let files = self.bazelrc.iter().map(|file| format!("--bazelrc={file}"));
        (given.map(|(flag, _)| (*flag).to_owned()).chain(files)).collect()
    }
}

/// Moves the options that stand before the command, where Bazel takes them, to just after it.
pub(super) fn move_after_command(arguments: &mut [std::ffi::OsString]) {
    let mut command = 1;
    while let Some(word) = arguments.get(command).and_then(|it| it.to_str()) {
        let is_switch = word.ends_with("_rc") || word.ends_with("_rc_files");
        match word {
            "--bazelrc" => command += 2,
            _ if word.starts_with("--bazelrc=") => command += 1,
            _ if word.starts_with("--") && is_switch => command += 1,
            _ => return arguments[1..=command].rotate_right(1),
        }
    }
}
