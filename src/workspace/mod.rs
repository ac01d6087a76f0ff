//! Where a workspace is, how it is set up, and where its repositories are.

mod autoloads;
pub(crate) mod bazelrc;
mod fetched;
mod flags;
pub(crate) mod glob;
mod module_file;
mod names;
mod repo;
mod root;
mod settings;
mod setup;

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock, RwLock};

use autoloads::Autoloads;
pub(crate) use autoloads::Environment;
use bazelrc::{Bazelrc, Invocation};
use camino::{Utf8Path, Utf8PathBuf};
use fetched::OutputBase;
use flags::Flags;
pub(crate) use module_file::{
    Dependency, ExtensionUse, LegacyFile, ModuleFile, ReadModuleFile, RepoRuleCall,
};
pub(crate) use repo::{BUILD_FILES, Repo};
pub(crate) use root::{ROOT_MARKERS, Root};
use rustc_hash::FxHashMap;
pub(crate) use settings::{Percent, SETTINGS_FILE, Settings};
use setup::Setup;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::embedded;
use crate::base::files::normalised;
use crate::base::label::{Label, PackageId, join};
use crate::base::parallel::Threads;
use crate::base::pattern::Pattern;
use crate::base::repo_name::RepoName;
use crate::base::tree::{Kind, Subtree, Tree};
use crate::base::version::{Behaviour, Version};
use crate::model::Assumption;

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
    /// Whether to ignore what Bazel has fetched into the output base, as a fresh clone would.
    pub(crate) ignores_fetched: bool,
}

/// The Bazel command whose flags in .bazelrc apply.
#[derive(Clone, Default)]
pub(crate) enum Command {
    #[default]
    Query,
    Test,
    Exactly(Invocation),
}

pub(crate) struct Workspace {
    pub(crate) root: Utf8PathBuf,
    /// The current folder within the workspace, where relative patterns start.
    pub(crate) folder: String,
    pub(crate) version: Version,
    /// Whether `version` is the default, because no flag or file names one.
    pub(crate) is_version_guessed: bool,
    pub(crate) behaviour: Behaviour,
    pub(crate) flags: Flags,
    pub(crate) options: Options,
    autoloads: Autoloads,
    pub(crate) settings: Arc<Settings>,
    pub(crate) threads: Threads,
    pub(crate) bzlmod: bool,
    /// The WORKSPACE file, if this Bazel would read one.
    pub(crate) legacy_file: Option<&'static str>,
    /// The flags that .bazelrc gives the command.
    pub(crate) invocation: Invocation,
    /// The contents of .bazelrc, unless it cannot be read.
    pub(crate) rc: Option<Bazelrc>,
    /// The paths of .bazelrc and its imports, from the root.
    pub(crate) rc_files: Vec<String>,
    /// The declarations of MODULE.bazel.
    pub(crate) module: ModuleFile,
    pub(crate) legacy: LegacyFile,
    /// The problems that did not stop the workspace from opening.
    pub(crate) warnings: Vec<Diagnostic>,
    pub(crate) main: Arc<Repo>,
    /// The name from `workspace(name = ...)`.
    pub(crate) name: OnceLock<String>,
    repos: RwLock<FxHashMap<RepoName, Arc<Repo>>>,
    /// The repositories that flags and settings name. Every repository may use these names.
    given: FxHashMap<String, RepoName>,
    output_base: OutputBase,
    /// The folders of vendored and then of fetched repositories, listed when first needed.
    fetched_folders: OnceLock<Vec<Utf8PathBuf>>,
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
    ) -> Result<Self> {
        let settings = match &options.settings {
            Some(given) => given.clone(),
            None => Arc::new(Settings::read(&*tree)?),
        };
        let setup = Setup::read(options, &settings, &root, &*tree)?;
        let flags = setup.flags;
        let version = setup.version.unwrap_or(Version::DEFAULT);
        let behaviour = flags.behaviour.clone();
        // A project with neither file is taken to be older than Bzlmod. Had Bazel run there with
        // Bzlmod on, it would have written a MODULE.bazel.
        let has_bzlmod = ["MODULE.bazel", ".bazelversion"]
            .iter()
            .any(|file| tree.kind(file) == Some(Kind::File));
        let bzlmod = !behaviour.reads_workspace_file || flags.bzlmod.unwrap_or(has_bzlmod);
        let is_workspace_enabled = !bzlmod || flags.workspace.unwrap_or(version.major < 8);
        let reads_workspace_file = behaviour.reads_workspace_file && is_workspace_enabled;
        let legacy_file = workspace_file(&*tree, bzlmod).filter(|_| reads_workspace_file);
        let jobs = options.jobs.or(settings.jobs.map(usize::from));
        let mut main = Repo::new(RepoName::MAIN, tree, String::new()).at(root.path.clone());
        main.ignored_patterns = read_module_file(&main, "REPO.bazel")?.ignored_folders;
        main.deleted_packages.clone_from(&flags.deleted_packages);
        let vendor = flags.vendor_dir.as_ref();
        main.vendor_folder = vendor.and_then(|folder| inside(&root.path, folder));
        let mut workspace = Self {
            folder: root.folder,
            version,
            is_version_guessed: setup.version.is_none(),
            behaviour,
            autoloads: Autoloads::new(version, &flags),
            options: options.clone(),
            threads: Threads {
                count: jobs.unwrap_or_else(|| Threads::all_cores().count),
                stack_bytes: settings.limits.stack_bytes(),
            },
            bzlmod,
            legacy_file,
            invocation: setup.invocation,
            rc_files: match &setup.rc {
                Some(rc) => rc.files.clone(),
                None => vec![".bazelrc".to_owned()],
            },
            rc: setup.rc,
            module: ModuleFile::default(),
            legacy: LegacyFile::default(),
            warnings: setup.warnings,
            main: Arc::new(main),
            name: OnceLock::new(),
            repos: RwLock::default(),
            given: FxHashMap::default(),
            output_base: setup.output_base,
            fetched_folders: OnceLock::new(),
            root: root.path,
            flags,
            settings,
            read_module_file,
        };
        let module = bzlmod.then(|| workspace.read_main_module()).transpose()?;
        workspace.add_given_repos(options)?;
        workspace.add_overrides();
        if let Some(module) = module {
            workspace.add_local_modules(&module);
            workspace.module = module;
        }
        let unread = workspace.unread_workspace_file();
        workspace.warnings.extend(unread);
        Ok(workspace)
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

    fn add_overrides(&self) {
        for (name, folder) in &self.flags.repo_overrides {
            let repo = if self.behaviour.overrides_apparent_names {
                self.repo_typed_as(name)
            } else {
                self.repo_name(name)
            };
            self.add_local_repo(repo, folder);
        }
    }

    fn add_local_modules(&self, main: &ModuleFile) {
        for (module, folder) in &self.flags.module_overrides {
            self.add_local_repo(self.module_repo(module), folder);
        }
        for (module, path) in &main.local_paths {
            self.add_local_repo(self.module_repo(module), Utf8Path::new(path));
        }
        for call in &main.repo_rule_calls {
            if let Some(path) = &call.path {
                self.add_declared_repo(self.repo_typed_as(&call.name), path, BTreeSet::new());
            }
        }
    }

    fn add_given_repos(&mut self, options: &Options) -> Result<()> {
        for (name, written) in options.repos.iter().rev() {
            let folder = match written.strip_prefix("%workspace%") {
                Ok(rest) => self.root.join(rest),
                Err(_) => camino::absolute_utf8(written).unwrap_or_else(|_| written.clone()),
            };
            self.add_given_repo(name, &folder, written)?;
        }
        for (name, written) in &self.settings.clone().repos {
            self.add_given_repo(name, &self.root.join(written), written)?;
        }
        Ok(())
    }

    fn add_given_repo(&mut self, name: &str, folder: &Utf8Path, written: &Utf8Path) -> Result<()> {
        let name = name.trim_start_matches('@');
        let repo = self.repo_typed_as(name);
        // A revision may predate a folder that is in the checkout now.
        if !self.add_local_repo(repo, folder) && !folder.is_dir() {
            return Err(Diagnostic::error(format!(
                "the folder `{written}` given for the repository @{name} does not exist"
            )));
        }
        self.given.insert(name.to_owned(), repo);
        Ok(())
    }

    /// Records a repository's folder, unless it already has one. Returns whether the folder exists.
    fn add_local_repo(&self, name: RepoName, folder: &Utf8Path) -> bool {
        self.local_repo(name, folder)
            .map(|repo| self.remember(repo))
            .is_some()
    }

    fn local_repo(&self, name: RepoName, folder: &Utf8Path) -> Option<Repo> {
        let folder = self.root.join(folder);
        let real = folder.canonicalize_utf8().unwrap_or(folder);
        // A folder inside the workspace is read through the main tree, to follow its git revision.
        let inside = real.strip_prefix(&self.root).ok();
        let repo = match inside.filter(|_| self.root != "") {
            Some(inside) => {
                let tree = Subtree {
                    parent: self.main.tree.clone(),
                    folder: inside.to_string(),
                };
                let slash = if inside == "" { "" } else { "/" };
                Repo::new(name, Arc::new(tree), format!("{inside}{slash}"))
            }
            None => Repo::outside(name, self.main.tree.elsewhere(&real)),
        };
        (repo.tree.kind("") == Some(Kind::Folder)).then(|| repo.at(real))
    }

    /// Records the `path` argument of a repository rule as the repository's folder, if that folder
    /// has one of the `ROOT_MARKERS`.
    pub(crate) fn add_declared_repo(
        &self,
        name: RepoName,
        path: &str,
        assumptions: BTreeSet<Assumption>,
    ) {
        let has = |marker: &&str| {
            self.main.tree.kind(&join(path, marker)).is_some()
                || self.root.join(path).join(marker).exists()
        };
        if ROOT_MARKERS.iter().any(has)
            && let Some(mut repo) = self.local_repo(name, Utf8Path::new(path))
        {
            repo.assumptions = assumptions;
            self.remember(repo);
        }
    }

    /// Takes the folders of a WORKSPACE file's `local_repository` calls out of the main repository.
    pub(crate) fn set_inner_repositories(&self, calls: &[RepoRuleCall]) {
        let local = calls.iter().filter(|call| call.rule == "local_repository");
        let folders =
            local.filter_map(|call| inside(&self.root, &self.root.join(call.path.as_ref()?)));
        let has_marker = |folder: &String| {
            let has = |marker| self.main.tree.kind(&join(folder, marker)).is_some();
            has("WORKSPACE") || has("WORKSPACE.bazel")
        };
        self.main
            .inner_repositories
            .get_or_init(|| folders.filter(has_marker).collect());
    }

    fn remember(&self, repo: Repo) -> Arc<Repo> {
        let mut repos = self.repos.write().unwrap();
        repos.entry(repo.name).or_insert(Arc::new(repo)).clone()
    }

    /// A repository's files, unless it is absent.
    pub(crate) fn repo(&self, name: RepoName) -> Option<Arc<Repo>> {
        if name.is_main() {
            return Some(self.main.clone());
        }
        if let Some(known) = self.repos.read().unwrap().get(&name) {
            return Some(known.clone());
        }
        let found = match self.fetched_folder(name.canonical()) {
            Some(folder) => Repo::outside(name, self.main.tree.elsewhere(folder)).fetched(folder),
            None if name.plain() == "bzlgen" => {
                Repo::outside(name, Arc::new(embedded::tree())).embedded()
            }
            None => return None,
        };
        Some(self.remember(found))
    }

    /// A repository's files, if the user keeps them in a folder and so can change them.
    pub(crate) fn local(&self, name: RepoName) -> Option<Arc<Repo>> {
        self.repo(name).filter(|repo| repo.is_local())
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

    /// The main repository and the others that the user keeps in folders, sorted by name.
    pub(crate) fn local_repos(&self) -> Vec<Arc<Repo>> {
        let mut repos: Vec<_> = self.repos.read().unwrap().values().cloned().collect();
        repos.retain(|repo| repo.is_local());
        repos.push(self.main.clone());
        repos.sort_by_key(|repo| repo.name);
        repos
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
        } else if Utf8Path::new(typed).is_absolute() {
            let real = Utf8Path::new(typed).canonicalize_utf8();
            let real = real.unwrap_or_else(|_| typed.into());
            normalised(real.strip_prefix(&self.root).map_err(|_| outside())?)
        } else {
            normalised(Utf8Path::new(&self.folder).join(typed))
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
        Pattern::parse(text, folder, is_package, |name| self.repo_typed_as(name))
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
