//! Combining Python tests into one file.

mod check;
mod footprint;
mod namespace;
pub(crate) mod plan;
mod runners;
mod sources;
mod star;
mod table;
mod text;

use camino::Utf8PathBuf;
use rustc_hash::FxHashMap;

pub(crate) use self::check::Check;
pub(crate) use self::star::check_star;
pub use self::table::MemberSetting;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::{LabelParts, check_name};
use crate::base::paths::Slashed;
use crate::graph::Graph;
use crate::interp;
use crate::model::Rule;
use crate::python::{self, Modules, PythonFile};
use crate::workspace::Options;

/// The runner of star style, unless another is named.
pub(crate) const TENSORFLOW_RUNNER: &str = "tensorflow.python.platform.test";

/// Whether a rule has the tag that marks a combined test's genrule, in TensorFlow and in bzlgen.
pub(crate) fn is_generator(rule: &Rule) -> bool {
    rule.tags()
        .any(|it| it.starts_with("generated_python_test="))
}

/// The shape of a combined test.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CombineStyle {
    /// `from member import *`, as TensorFlow writes it, with checks for what that loses
    Star,
    /// Runs exactly what the members run alone
    #[default]
    Safe,
}

/// What to combine, and how. The fields are flags of `bzlgen combine`.
#[derive(Clone, Debug, Default)]
pub struct CombineOptions {
    /// The Python package of relative labels, with dots or slashes. Empty for the root.
    pub package: String,
    /// The members' labels, such as `:a_test_lib`.
    pub tests: Vec<String>,
    pub style: CombineStyle,
    /// The module whose `main` runs the tests.
    pub runner: Option<String>,
    /// The members' files. Without them, they are looked for under `root`.
    pub srcs: Vec<Utf8PathBuf>,
    /// The folder that holds the package's, and against which `srcs` are resolved. Empty for the
    /// current one.
    pub root: Utf8PathBuf,
    /// Members that start in a new interpreter in safe style.
    pub isolate: Vec<String>,
    /// In safe style, the only modules to import once for all members. `None` leaves the choice to
    /// the run, and an empty list names none.
    pub preload: Option<Vec<String>>,
    /// In safe style, the label of a main file that runs each member, as `python LAUNCHER MEMBER`.
    pub launcher: Option<String>,
    /// In safe style, what single members have for themselves, each with the member's label.
    pub member_settings: Vec<(String, MemberSetting)>,
    /// Names of checks to silence.
    pub allow: Vec<String>,
    /// Whether warnings are errors.
    pub strict: bool,
}

/// The outcome of [`combine`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Combined {
    /// The combined test, unless a finding is an error.
    pub source: Option<String>,
    pub findings: Vec<Diagnostic>,
    /// The members' files that were found, which the source must not be written over.
    pub member_files: Vec<Utf8PathBuf>,
}

/// One of the tests to combine.
struct Member {
    label: String,
    /// Where the file is on Python's path, such as `pkg/a_test.py`.
    path: String,
    /// Where the file was found, from the options' `root`.
    found: Option<Utf8PathBuf>,
    /// The parsed file, if the style is star and the file can be found and parsed.
    file: Option<PythonFile>,
}

/// Checks Python tests and writes one that runs them all. An `Err` means that the options
/// themselves are wrong.
///
/// ```
/// let options = bzlgen::CombineOptions {
///     package: "pkg".into(),
///     tests: vec![":a_test_lib".into()],
///     ..Default::default()
/// };
/// let source = bzlgen::combine(&options)?.source.unwrap();
/// assert!(source.contains("\"pkg/a_test.py\""));
/// # Ok::<(), bzlgen::Diagnostic>(())
/// ```
pub fn combine(options: &CombineOptions) -> Result<Combined> {
    validate(options)?;
    let allowed = options.allow.iter().map(|name| Check::named(name));
    let allowed = allowed.collect::<Result<Vec<_>>>()?;
    let workspace = interp::open_detached(&Options::default())?;
    let graph = Graph::new(&workspace);
    let labels: Vec<&String> = options.labels().collect();
    let candidates = text::member_files(&graph, &options.package, &labels)?;
    let sources::Sources {
        members,
        helpers,
        mut findings,
    } = sources::read(options, &candidates[..options.tests.len()])?;

    let mut advice = None;
    let source = match options.style {
        CombineStyle::Star => {
            let files: Vec<&PythonFile> = members.iter().flat_map(|it| &it.file).collect();
            let modules = Modules::new(helpers.iter().chain(files.iter().copied()));
            let runner = options.runner.as_deref().unwrap_or(TENSORFLOW_RUNNER);
            findings.extend(members.iter().filter_map(star::check_importable));
            findings.extend(check_star(&files, &modules, runner));
            text::star(&graph, &members, runner)?
        }
        CombineStyle::Safe => {
            // One member has several spellings, so labels are compared by their likeliest paths.
            let paths = candidates.iter().map(|paths| paths[0].as_str());
            let texts = labels.iter().map(|it| it.as_str());
            let path_of: FxHashMap<&str, &str> = texts.zip(paths.clone()).collect();
            let positions: FxHashMap<&str, usize> = paths.zip(0..members.len()).collect();
            let rows = table::rows(options, |label| positions.get(path_of[label]).copied())?;
            advice = table::saves_nothing(&rows, options.preload.as_deref());
            let launcher = options.launcher.as_deref().map(|label| path_of[label]);
            text::safe(&graph, options, &members, &rows, launcher)?
        }
    };

    if options.strict {
        findings = findings.into_iter().map(Diagnostic::into_error).collect();
    }
    // The advice changes no result, so `--strict` does not make it an error.
    findings.extend(advice);
    findings.retain(|it| !allowed.iter().any(|check| it.check() == Some(check.name())));
    let found = members.iter().flat_map(|member| &member.found);
    Ok(Combined {
        source: (!findings.iter().any(Diagnostic::is_error)).then_some(source),
        findings,
        member_files: found.map(|file| options.root.child(file)).collect(),
    })
}

impl CombineOptions {
    /// Every label, the tests first.
    fn labels(&self) -> impl Iterator<Item = &String> {
        let with_settings = self.member_settings.iter().map(|(label, _)| label);
        let members = self.tests.iter().chain(&self.isolate).chain(with_settings);
        members.chain(&self.launcher)
    }
}

fn validate(options: &CombineOptions) -> Result<()> {
    if options.tests.is_empty() {
        return Err(Diagnostic::error("there are no tests to combine")
            .help("name at least one, such as `:a_test_lib`"));
    }
    for label in options.labels() {
        LabelParts::parse(label)
            .map_err(|fault| Diagnostic::error(format!("`{label}` is not a label: {fault}")))?;
    }
    let package = &options.package;
    let separator = if package.contains('/') { "/" } else { "." };
    if !package.is_empty() && check_name(&package.replace(separator, "/")).is_err() {
        let message = format!("`{}` is not a package", package.escape_debug());
        let help = "write it as `a.b` or `a/b`, or as an empty string for the root";
        return Err(Diagnostic::error(message).help(help));
    }
    if let Some(runner) = options.runner.iter().find(|it| !python::is_module_name(it)) {
        let runner = runner.escape_debug();
        let message = format!("the runner `{runner}` is not a module name");
        let help = "name a module that has a `main`, such as `unittest`, `absl.testing.absltest` or `pytest`";
        return Err(Diagnostic::error(message).help(help));
    }
    if options.launcher.is_some() && options.runner.is_some() {
        let message = "a launcher and a runner cannot both start the members";
        return Err(Diagnostic::error(message).help("let the launcher call the runner"));
    }
    let mut preload = options.preload.iter().flatten();
    if let Some(module) = preload.find(|module| !python::is_module_name(module)) {
        let module = module.escape_debug();
        let error = Diagnostic::error(format!(
            "cannot preload `{module}`: it is not a module name"
        ));
        return Err(error.help("name it as `import` does, such as `jax.numpy`"));
    }
    if options.style == CombineStyle::Star {
        validate_for_star(options)?;
    }
    Ok(())
}

fn validate_for_star(options: &CombineOptions) -> Result<()> {
    let impossible = if !options.isolate.is_empty() {
        "isolate a member"
    } else if options.preload.is_some() {
        "preload a module"
    } else if options.launcher.is_some() {
        "use a launcher"
    } else if !options.member_settings.is_empty() {
        "give a member settings of its own"
    } else {
        return Ok(());
    };
    Err(Diagnostic::error(format!("star style cannot {impossible}")).help("use `--style safe`"))
}

fn module_name(path: &str) -> String {
    path.strip_suffix(".py").unwrap_or(path).replace('/', ".")
}
