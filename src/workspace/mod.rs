//! Where a workspace is, how it is set up, and where its repositories are.

mod autoloads;
mod bazelisk;
pub(crate) mod bazelrc;
mod flags;
pub(crate) mod glob;
mod legacy_repos;
mod local_repos;
mod located;
mod machine;
pub(crate) mod making;
mod mappings;
mod module_file;
pub(crate) mod modules;
mod names;
mod network;
mod output_base;
mod repo;
mod root;
mod settings;
mod setup;
mod unused_repos;

use std::sync::{Arc, OnceLock, RwLock};

use autoloads::Autoloads;
pub(crate) use autoloads::Environment;
pub(crate) use bazelisk::Precision;
use bazelrc::{Bazelrc, Invocation};
use camino::{Utf8Path, Utf8PathBuf};
use flags::Flags;
pub(crate) use legacy_repos::Declared;
use legacy_repos::LegacyRepos;
pub(crate) use machine::Machine;
use making::{Making, Runner, needs_fetch};
use mappings::NameTable;
pub(crate) use module_file::{
    Arguments, Dependency, ExtensionUse, LegacyFile, ModuleFile, Override, ReadModuleFile,
    Registration, RegistryOverride, RepoRuleCall, RepoSpec, Tag,
};
use modules::{Lock, Resolution};
use network::{LockMode, Network};
use output_base::{OutputBase, Vendor};
pub(crate) use repo::{BUILD_FILES, Repo};
pub(crate) use root::{ROOT_MARKERS, Root};
use rustc_hash::FxHashMap;
pub(crate) use settings::{Percent, SETTINGS_FILE, Settings};
use setup::Setup;
pub(crate) use unused_repos::RepoUses;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::{Label, PackageId};
use crate::base::parallel::Threads;
use crate::base::paths::{Slashed, normalised};
use crate::base::pattern::Pattern;
use crate::base::repo_name::RepoName;
use crate::base::tree::{Kind, Tree};
use crate::base::version::{Behaviour, Version};
use crate::fetch::bazel_binary::BazelTools;
use crate::fetch::{Downloader, Event, FetchOptions, Store};

/// While fetching, threads mostly wait for servers, so there are at least this many.
const FETCHING_THREADS: usize = 8;

/// What the command line says of a workspace. It takes precedence over `bzlgen.toml`.
#[derive(Clone, Default)]
pub(crate) struct Options {
    pub(crate) workspace: Option<Utf8PathBuf>,
    /// Repositories by name, each with its folder relative to the current one.
    pub(crate) repos: Vec<(String, Utf8PathBuf)>,
    pub(crate) output_base: Option<Utf8PathBuf>,
    pub(crate) version: Option<Version>,
    pub(crate) jobs: Option<usize>,
    pub(crate) command: Command,
    /// Settings to use in place of the workspace's own `bzlgen.toml`.
    pub(crate) settings: Option<Arc<Settings>>,
    /// Whether to keep what only a comparison needs: unknowns in full, and what made each
    /// repository.
    pub(crate) is_compared: bool,
    /// Whether to ignore the store and Bazel's output base, as a fresh machine would.
    pub(crate) ignores_fetched: bool,
    /// Whether the output base holds what Bazel has just laid out for a test. That is current, and
    /// comes before any other source.
    pub(crate) is_staged: bool,
    /// Without this, nothing is downloaded.
    pub(crate) fetch: Option<FetchOptions>,
    /// Flags in Bazel's spelling, such as `--registry=URL` or `--config=ci`. They apply after those
    /// of .bazelrc.
    pub(crate) bazel_flags: Vec<String>,
    /// Bazel's startup options that choose rc files, such as `--nohome_rc`.
    pub(crate) startup_flags: Vec<String>,
    pub(crate) machine: Machine,
    pub(crate) repo_uses: Arc<RepoUses>,
    /// Hears of each repository that is fetched, found or absent.
    pub(crate) report: Option<fn(Event)>,
}

/// The Bazel command whose flags in .bazelrc apply.
#[derive(Clone, Default)]
pub(crate) enum Command {
    #[default]
    Query,
    Test,
    Exactly(Invocation),
}

impl Command {
    fn name(&self) -> &'static str {
        match self {
            Self::Query => "query",
            Self::Test | Self::Exactly(_) => "test",
        }
    }
}

pub(crate) struct Workspace {
    pub(crate) root: Utf8PathBuf,
    /// The current folder within the workspace, where relative patterns start.
    pub(crate) folder: String,
    pub(crate) version: Version,
    /// How much of `version` is known.
    pub(crate) precision: Precision,
    pub(crate) behaviour: Behaviour,
    pub(crate) flags: Flags,
    pub(crate) options: Options,
    autoloads: Autoloads,
    pub(crate) settings: Arc<Settings>,
    pub(crate) threads: Threads,
    pub(crate) bzlmod: bool,
    /// Whether this Bazel would read a WORKSPACE file.
    is_workspace_enabled: bool,
    /// The WORKSPACE file, if this Bazel would read one.
    pub(crate) legacy_file: Option<&'static str>,
    /// The flags that .bazelrc gives the command.
    pub(crate) invocation: Invocation,
    /// The contents of .bazelrc and its imports.
    pub(crate) rc: Bazelrc,
    /// The declarations of MODULE.bazel.
    pub(crate) module: ModuleFile,
    pub(crate) legacy: LegacyFile,
    /// The problems that did not stop the workspace from opening.
    pub(crate) warnings: Vec<Diagnostic>,
    pub(crate) main: Arc<Repo>,
    /// The name from `workspace(name = ...)`.
    pub(crate) name: OnceLock<String>,
    /// Each repository that has been asked for, or why it is absent.
    repos: RwLock<FxHashMap<RepoName, Result<Arc<Repo>>>>,
    /// The local ones among them, by their folders.
    local_folders: RwLock<FxHashMap<Utf8PathBuf, Vec<RepoName>>>,
    pub(crate) legacy_repos: LegacyRepos,
    names: NameTable,
    /// The repositories that flags and settings name. Every repository may use these names.
    given: FxHashMap<String, RepoName>,
    output_base: OutputBase,
    vendor: OnceLock<Vendor>,
    network: Network,
    store: Option<Store>,
    /// There is a downloader only if the command fetches.
    downloader: Option<Downloader>,
    bazel_tools: Option<BazelTools>,
    lock: OnceLock<Result<Lock>>,
    /// The selected modules, if `fetch` has resolved them.
    pub(crate) resolution: Option<Resolution>,
    making: Making,
    runner: Arc<dyn Runner>,
    read_module_file: ReadModuleFile,
}

impl Workspace {
    /// Opens the workspace whose main repository is `tree`, with the repositories that flags,
    /// settings and `MODULE.bazel` name. `interp::open` adds those of the WORKSPACE file.
    pub(crate) fn new(
        options: &Options,
        root: Root,
        tree: Arc<dyn Tree>,
        read_module_file: ReadModuleFile,
        runner: Arc<dyn Runner>,
    ) -> Result<Self> {
        let settings = match &options.settings {
            Some(given) => given.clone(),
            None => Arc::new(Settings::read(&*tree)?),
        };
        let setup = Setup::read(options, &settings, &root, &*tree)?;
        let flags = setup.flags;
        let version = setup.version.unwrap_or(Version::DEFAULT);
        let least_threads = if setup.downloader.as_ref().is_some_and(|it| !it.is_disabled) {
            FETCHING_THREADS
        } else {
            1
        };
        let behaviour = flags.behaviour.clone();
        // A project that names no version is taken to be older than Bzlmod. Had Bazel run there
        // with Bzlmod on, it would have written a MODULE.bazel.
        let has_bzlmod = setup.uses_bazelisk || tree.kind("MODULE.bazel") == Some(Kind::File);
        let bzlmod = !behaviour.reads_workspace_file || flags.bzlmod.unwrap_or(has_bzlmod);
        let is_workspace_enabled = !bzlmod || flags.workspace.unwrap_or(version.major < 8);
        let reads_workspace_file = behaviour.reads_workspace_file && is_workspace_enabled;
        let legacy_file = workspace_file(&*tree, bzlmod).filter(|_| reads_workspace_file);
        let jobs = options.jobs.or(settings.jobs.map(usize::from));
        let mut main = Repo::new(RepoName::MAIN, tree, String::new()).at(root.path.clone());
        main = main.with_repo_file(read_module_file);
        main.package_defaults.as_ref().map_err(Clone::clone)?;
        main.deleted_packages.clone_from(&flags.deleted_packages);
        let vendor = flags.vendor_dir.as_ref();
        main.vendor_folder = vendor.and_then(|folder| inside(&root.path, folder));
        let mut workspace = Self {
            folder: root.folder,
            version,
            precision: setup.precision,
            behaviour,
            autoloads: Autoloads::new(version, &flags),
            options: options.clone(),
            threads: Threads {
                count: jobs.unwrap_or_else(|| Threads::all_cores().count.max(least_threads)),
                stack_bytes: settings.limits.stack_bytes(),
            },
            bzlmod,
            is_workspace_enabled: reads_workspace_file,
            legacy_file,
            invocation: setup.invocation,
            rc: setup.rc,
            module: ModuleFile::default(),
            legacy: LegacyFile::default(),
            warnings: setup.warnings,
            main: Arc::new(main),
            name: OnceLock::new(),
            repos: RwLock::default(),
            local_folders: RwLock::default(),
            given: FxHashMap::default(),
            output_base: setup.output_base,
            vendor: OnceLock::new(),
            legacy_repos: LegacyRepos::default(),
            names: NameTable::default(),
            network: setup.network,
            store: setup.store,
            downloader: setup.downloader,
            bazel_tools: setup.bazel_tools,
            lock: OnceLock::new(),
            resolution: None,
            making: Making::default(),
            runner,
            root: root.path,
            flags,
            settings,
            read_module_file,
        };
        if bzlmod {
            workspace.module = workspace.read_main_module()?;
        }
        workspace.legacy_repos.set_open(legacy_file.is_some());
        workspace.add_given_repos(options)?;
        workspace.add_overrides();
        if bzlmod {
            workspace.resolution = workspace.resolve()?;
            workspace.rename_for_resolution();
            let calls = workspace.module.repo_rule_calls.iter();
            workspace
                .find_local_repos(calls.map(|it| (workspace.repo_typed_as(&it.name), &it.spec)));
        }
        let unread = workspace.unread_workspace_file();
        workspace.warnings.extend(unread);
        Ok(workspace)
    }

    fn read_main_module(&self) -> Result<ModuleFile> {
        let mut module = (self.read_module_file)(&self.main, "MODULE.bazel")?;
        if self.flags.ignores_dev_dependencies {
            module = module.without_dev_dependencies();
            module.overrides.clear();
        }
        for (name, folder) in &self.flags.module_overrides {
            module
                .overrides
                .insert(name.clone(), Override::Local(folder.to_string()));
        }
        for (name, folder) in &self.flags.injected_repos {
            let arguments = Arguments::from_iter([("path".to_owned(), folder.as_str().into())]);
            module.repo_rule_calls.push(RepoRuleCall {
                name: name.clone(),
                spec: RepoSpec::of_bazel("local.bzl", "local_repository", arguments),
                is_dev: false,
            });
        }
        self.name_from_main(&self.main, &module);
        Ok(module)
    }

    /// A warning, if only a WORKSPACE file declares repositories and this Bazel does not read it.
    fn unread_workspace_file(&self) -> Option<Diagnostic> {
        let module = &self.module;
        let declared = module.deps.len() + module.extensions.len() + module.repo_rule_calls.len();
        if declared > 0 || self.legacy_file.is_some() {
            return None;
        }
        let name = workspace_file(&*self.main.tree, self.bzlmod)?;
        let text = self.main.read(name).ok()?;
        let is_call = |line: &&str| line.contains('(') && !line.trim().starts_with('#');
        (String::from_utf8_lossy(&text).lines().filter(is_call))
            .find(|line| !line.starts_with("workspace("))?;
        let warning = Diagnostic::warning(format!(
            "Bazel {} does not read {name}, and no MODULE.bazel declares a repository",
            self.version.major
        ));
        Some(warning.help(if self.behaviour.reads_workspace_file {
            "move them to MODULE.bazel, or add `common --enable_workspace` to .bazelrc"
        } else {
            "move them to MODULE.bazel, or name an older Bazel in .bazelversion or with `--bazel-version`"
        }))
    }

    /// The options that open this workspace with the flags of `invocation`, or `None` if those
    /// flags would load the same packages.
    pub(crate) fn options_for(&self, invocation: &Invocation) -> Option<Options> {
        let root = Root {
            path: self.root.clone(),
            folder: self.folder.clone(),
        };
        (Flags::of(invocation, self.version, &root) != self.flags).then(|| Options {
            command: Command::Exactly(invocation.clone()),
            ..self.options.clone()
        })
    }

    /// Whether `bazel test` has flags in .bazelrc that may give it other repositories than this
    /// command has.
    pub(crate) fn has_other_flags_for_tests(&self) -> bool {
        let Ok(of_tests) = self.rc.resolve("test", &[], std::env::consts::OS) else {
            return false;
        };
        let differs = |name| {
            !of_tests
                .all(name)
                .map(|it| &it.value)
                .eq(self.invocation.all(name).map(|it| &it.value))
        };
        self.options_for(&of_tests).is_some() || differs("repo_env") || differs("registry")
    }

    /// A repository's files, unless it is absent. This makes the repository if need be.
    pub(crate) fn repo(&self, name: RepoName) -> Option<Arc<Repo>> {
        if name.is_main() {
            return Some(self.main.clone());
        }
        // Copying the reason for each use of an absent repository would be slow.
        let is_absent = self
            .repos
            .read()
            .unwrap()
            .get(&name)
            .is_some_and(Result::is_err);
        if is_absent {
            None
        } else {
            self.find_repo(name).ok()
        }
    }

    /// A repository's files, if it has been found already.
    pub(crate) fn known(&self, name: RepoName) -> Option<Arc<Repo>> {
        if name.is_main() {
            return Some(self.main.clone());
        }
        self.repos
            .read()
            .unwrap()
            .get(&name)?
            .as_ref()
            .ok()
            .cloned()
    }

    pub(crate) fn downloader(&self) -> Result<&Downloader> {
        self.downloader
            .as_ref()
            .ok_or_else(|| needs_fetch("it downloads"))
    }

    fn report(&self, event: Event) {
        if let Some(report) = self.options.report {
            report(event);
        }
    }

    fn lock(&self) -> Result<&Lock> {
        let read = || match self.network.lock_mode {
            LockMode::Off => Ok(Lock::default()),
            _ => Lock::read(&*self.main.tree),
        };
        self.lock.get_or_init(read).as_ref().map_err(Clone::clone)
    }

    /// The version as `native.bazel_version` gives it.
    pub(crate) fn release(&self) -> String {
        self.bazel_tools
            .as_ref()
            .map_or_else(|| self.version.release(), |it| it.release.clone())
    }

    /// The label of a package's BUILD file, if there is such a package.
    pub(crate) fn build_file(&self, id: &PackageId) -> Option<Label> {
        Some(id.label(self.repo(id.repo)?.build_file(&id.path)?))
    }

    /// The bytes of a file, if it can be read.
    pub(crate) fn read(&self, file: &Label) -> Option<Vec<u8>> {
        self.repo(file.repo())?.tree.read(&file.path()).ok()
    }

    /// A file's path as diagnostics show it.
    pub(crate) fn display(&self, file: &Label) -> Option<String> {
        Some(self.repo(file.repo())?.display(&file.path()))
    }

    pub(crate) fn is_file(&self, label: &Label) -> bool {
        let repo = self.repo(label.repo());
        repo.is_some_and(|repo| repo.tree.kind(&label.path()) == Some(Kind::File))
    }

    /// Reads a repository's MODULE.bazel. Dev dependencies count only in the main repository.
    pub(crate) fn module_file(&self, repo: &Repo) -> Result<ModuleFile> {
        if repo.name.is_main() {
            return Ok(self.module.clone());
        }
        if !self.bzlmod {
            return Ok(ModuleFile::default());
        }
        (self.read_module_file)(repo, "MODULE.bazel").map(ModuleFile::without_dev_dependencies)
    }

    /// A file's absolute path on this machine.
    pub(crate) fn full_path(&self, file: &Label) -> Option<String> {
        self.repo(file.repo())?.full_path(&file.path())
    }

    /// Turns a path or label that the user typed into a path from the workspace's root.
    pub(crate) fn path_within(&self, typed: &str) -> Result<String> {
        let outside = || Diagnostic::error(format!("`{typed}` is outside the workspace"));
        let path = if let Some(label) = typed.strip_prefix("//") {
            let label = label.trim_end_matches("...").trim_start_matches(':');
            normalised(label.replacen(':', "/", 1))
        } else if Utf8Path::new(typed).has_root() {
            let real = Utf8Path::new(typed).real();
            let real = real.unwrap_or_else(|_| typed.into());
            normalised(real.strip_prefix(&self.root).map_err(|_| outside())?)
        } else {
            normalised(Utf8Path::new(&self.folder).child(typed))
        };
        if path.starts_with("..") {
            return Err(outside());
        }
        Ok(path.into_string())
    }

    /// Reads target patterns as typed in the current folder.
    pub(crate) fn patterns(&self, texts: &[impl AsRef<str>]) -> Result<Vec<Pattern>> {
        let texts = texts.iter().map(AsRef::as_ref);
        texts.map(|text| self.pattern(text, &self.folder)).collect()
    }

    /// Reads a target pattern as typed in `folder`.
    pub(crate) fn pattern(&self, text: &str, folder: &str) -> Result<Pattern> {
        let is_package = |path: &str| self.main.is_package(path);
        Pattern::parse(text, folder, is_package, |name| {
            self.note_use_of(name);
            self.repo_typed_as(name)
        })
    }
}

/// The path of `folder` in `root`, if it lies below it.
fn inside(root: &Utf8Path, folder: &Utf8Path) -> Option<String> {
    let path = normalised(folder.strip_prefix(root).ok()?).into_string();
    (!path.is_empty() && !path.starts_with("..")).then_some(path)
}

/// The file that Bazel reads as WORKSPACE, if it reads one.
fn workspace_file(tree: &dyn Tree, bzlmod: bool) -> Option<&'static str> {
    let names = ["WORKSPACE.bzlmod", "WORKSPACE.bazel", "WORKSPACE"];
    let names = if bzlmod { &names[..] } else { &names[1..] };
    (names.iter().copied()).find(|name| tree.kind(name) == Some(Kind::File))
}
