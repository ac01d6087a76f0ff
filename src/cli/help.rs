//! The list of commands in `--help`, grouped by what they are for.

use clap::Command;

const GROUPS: [(&str, &[&str]); 5] = [
    ("See targets", &["expand", "call", "query", "lsp"]),
    ("Review a change", &["diff", "affected"]),
    ("Find faults", &["test", "check", "audit"]),
    ("Generate and run", &["combine", "wrap", "ci"]),
    ("Set up", &["fetch", "init", "completions"]),
];

pub(super) fn grouped(command: Command) -> Command {
    let styles = command.get_styles();
    let header = styles.get_header();
    let literal = styles.get_literal();
    let mut list = String::new();
    for (title, names) in GROUPS {
        list += &format!("{header}{title}:{header:#}\n");
        for name in names {
            let about = command.find_subcommand(name).and_then(Command::get_about);
            let about = about.cloned().unwrap_or_default();
            list += &format!("  {literal}{name:12}{literal:#} {about}\n");
        }
        list.push('\n');
    }
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{list}{header}Options:{header:#}\n{{options}}"
    );
    command.help_template(template)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_command_is_in_a_group() {
        for command in crate::cli::Cli::command().get_subcommands() {
            let name = command.get_name();
            let is_listed = super::GROUPS.iter().any(|(_, names)| names.contains(&name));
            assert!(is_listed, "{name}");
        }
    }
}
