//! Which Bazel a workspace is read as, and with which flags.

use super::bazelisk::{Precision, Request};
use super::bazelrc::{Bazelrc, Invocation, Sources};
use super::flags::Flags;
use super::network::Network;
use super::output_base::OutputBase;
use super::{Command, Machine, Options, Root, Settings};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::paths::Slashed;
use crate::base::tree::Tree;
use crate::base::version::Version;
use crate::fetch::bazel_binary::BazelTools;
use crate::fetch::{Downloader, Store};
use crate::model::Assumption;

pub(super) struct Setup {
    /// The version of Bazel, if anything names one.
    pub(super) version: Option<Version>,
    pub(super) precision: Precision,
    /// Whether Bazelisk is told which Bazel to run.
    pub(super) uses_bazelisk: bool,
    pub(super) rc: Bazelrc,
    pub(super) invocation: Invocation,
    pub(super) flags: Flags,
    pub(super) output_base: OutputBase,
    pub(super) network: Network,
    pub(super) store: Option<Store>,
    /// There is a downloader only if the command fetches.
    pub(super) downloader: Option<Downloader>,
    pub(super) bazel_tools: Option<BazelTools>,
    pub(super) warnings: Vec<Diagnostic>,
}

impl Setup {
    pub(super) fn read(
        options: &Options,
        settings: &Settings,
        root: &Root,
        tree: &dyn Tree,
    ) -> Result<Self> {
        let mut warnings = Vec::new();
        // A test under Bazel sees only what it declares.
        let bare = Machine::default();
        let machine = if options.is_staged {
            &bare
        } else {
            &options.machine
        };
        let request = Request::find(machine, tree);
        let uses_bazelisk = request.is_some();
        let given = options.version.or(settings.bazel_version);
        let request = request.filter(|_| given.is_none());
        let named = given.or_else(|| request.as_ref()?.version);
        let sources = Sources {
            root,
            tree,
            machine,
            startup_flags: &options.startup_flags,
        };
        let mut rc = sources.read(named.unwrap_or(Version::DEFAULT))?;
        let startup = resolved(&rc, "startup", &[]).unwrap_or_default();
        let in_settings = settings.output_base.as_ref().map(|it| root.path.child(it));
        let given_base = options.output_base.clone().or(in_settings);
        let output_base = OutputBase::new(root, given_base, &startup)?;
        let uses_store = root.path != "" && !options.ignores_fetched && !options.is_staged;
        let store = Store::of_user().filter(|_| uses_store);
        let fetching = Fetching {
            options,
            settings,
            root,
            startup: &startup,
            store,
        };
        let (wanted, bazel_tools) = fetching.bazel_tools(&rc, named, &output_base)?;
        let release = bazel_tools
            .as_ref()
            .filter(|it| it.is_chosen || wanted.is_some());
        let version = release.and_then(|it| it.release.parse().ok()).or(wanted);
        let behaves_as = version.unwrap_or(Version::DEFAULT);
        if version != named {
            rc = sources.read(behaves_as)?;
        }
        let request = request.filter(|_| !release.is_some_and(|it| it.is_chosen));
        let precision = match (&request, version) {
            (Some(request), _) => request.precision,
            (None, Some(_)) => Precision::Release,
            (None, None) => Precision::Nothing,
        };
        warnings.extend(version.and_then(warning_if_unknown));
        let outcome = match &options.command {
            Command::Exactly(invocation) => Ok(invocation.clone()),
            command => resolved(&rc, command.name(), &options.bazel_flags),
        };
        let invocation = outcome.clone().unwrap_or_default();
        let mut flags = Flags::of(&invocation, behaves_as, root);
        if let Some(request) = request.filter(|_| precision == Precision::Nothing) {
            warnings.push(unknown_bazel(&request, behaves_as));
            let assumption = Assumption::UnknownBazel(request.text.into());
            flags.assumptions.push(assumption);
        }
        if has_undecided_import(&rc, named.unwrap_or(behaves_as), precision) {
            let condition = "try-import-if-bazel-version".into();
            flags.assumptions.push(Assumption::Version(condition));
        }
        if let Err(error) = outcome {
            let warning = error.into_warning();
            warnings.push(warning.note("the flags in .bazelrc are not applied"));
            flags.assumptions.push(Assumption::UnreadFlags);
        }
        warnings.extend(invocation.undefined_configs.iter().cloned());
        let network = fetching.network(&rc)?;
        Ok(Self {
            downloader: fetching.downloader(&network)?,
            network,
            store: fetching.store,
            bazel_tools,
            version,
            precision,
            uses_bazelisk,
            rc,
            invocation,
            flags,
            output_base,
            warnings,
        })
    }
}

/// What decides whether and from where a command fetches.
struct Fetching<'a> {
    options: &'a Options,
    settings: &'a Settings,
    root: &'a Root,
    startup: &'a Invocation,
    store: Option<Store>,
}

impl Fetching<'_> {
    fn network(&self, rc: &Bazelrc) -> Result<Network> {
        let typed = &self.options.bazel_flags;
        let flags_of = |command| match resolved(rc, command, typed) {
            // While fetching, the flags that cannot be read may be those that forbid downloads.
            Err(_) if self.options.fetch.is_none() => {
                Bazelrc::default().resolve(command, typed, "")
            }
            outcome => outcome,
        };
        let own = flags_of(self.options.command.name())?;
        Network::of(&own, &flags_of("build")?, self.startup, self.root)
    }

    fn downloader(&self, network: &Network) -> Result<Option<Downloader>> {
        let options = self.options;
        if options.fetch.is_none() || options.ignores_fetched || self.root.path == "" {
            return Ok(None);
        }
        let Some(store) = self.store.clone() else {
            let error = Diagnostic::error("there is no folder for the store");
            return Err(error.help("name one with `BZLGEN_STORE`"));
        };
        let report = options.report.unwrap_or(|_| {});
        network
            .downloader(store, &self.settings.limits, report)
            .map(Some)
    }

    /// The version of Bazel that is `named` or that made the output base, and its tools. A binary
    /// that `--bazel` names, or once named for this workspace, comes before the output base.
    fn bazel_tools(
        &self,
        rc: &Bazelrc,
        named: Option<Version>,
        output_base: &OutputBase,
    ) -> Result<(Option<Version>, Option<BazelTools>)> {
        let root = &self.root.path;
        let stored = |version| BazelTools::stored(self.store.as_ref()?, version, root);
        let binary = self
            .options
            .fetch
            .as_ref()
            .and_then(|it| it.bazel.as_deref());
        if let Some(chosen) = stored(named).filter(|it| it.is_chosen && binary.is_none()) {
            return Ok((named, Some(chosen)));
        }
        let wanted = named.or_else(|| output_base.version().filter(|_| binary.is_none()));
        let tools = match self.downloader(&self.network(rc)?)? {
            Some(downloader) => Some(BazelTools::fetch(&downloader, binary, wanted, root)?),
            None => stored(wanted),
        };
        Ok((wanted, tools))
    }
}

fn resolved(rc: &Bazelrc, command: &str, arguments: &[String]) -> Result<Invocation> {
    rc.resolve(command, arguments, std::env::consts::OS)
}

fn warning_if_unknown(version: Version) -> Option<Diagnostic> {
    let nearest = version.known_major();
    let message = format!("bzlgen does not know Bazel {version}, and behaves as Bazel {nearest}");
    (nearest != version.major).then(|| Diagnostic::warning(message))
}

fn unknown_bazel(request: &Request, behaves_as: Version) -> Diagnostic {
    let Request { source, text, .. } = request;
    Diagnostic::warning(format!(
        "{source}: `{text}` does not tell the version of Bazel; behaving as Bazel {behaves_as}"
    ))
    .help("choose a version with `--bazel-version`")
}

/// Whether a conditional import depends on more of the version than is known.
fn has_undecided_import(rc: &Bazelrc, version: Version, precision: Precision) -> bool {
    let last = Version::newest(u32::MAX);
    let possible = match precision {
        Precision::Release => return false,
        Precision::Series => version.known_release()..=version,
        Precision::Newest => version.known_release()..=last,
        Precision::Nothing => Version::new(Version::OLDEST_MAJOR, 0, 0)..=last,
    };
    rc.compared_versions.iter().any(|it| possible.contains(it))
}
