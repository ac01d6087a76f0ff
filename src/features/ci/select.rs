//! Works out which tests a build runs, as `bazel test` does after loading.

use super::builds::Build;
use super::flags;
use super::variables::fill;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::files;
use crate::base::paths::Slashed;
use crate::base::pattern::Pattern;
use crate::graph::Graph;
use crate::graph::select::filters::Filters;
use crate::graph::select::tests::Selection;
use crate::interp;
use crate::model::Rule;
use crate::workspace::bazelrc::Invocation;
use crate::workspace::{Options, Workspace};

const HOSTS: [&str; 3] = ["linux", "macos", "windows"];

/// A build's command line, with its configs expanded.
pub(crate) struct Request {
    pub(crate) patterns: Vec<Pattern>,
    filters: Filters,
    /// How to open the workspace, if the build's flags change what is loaded.
    pub(super) options: Option<Options>,
    depends_on_host: bool,
    /// Whether an rc file adds patterns, which no command line can take away.
    pub(super) has_rc_patterns: bool,
    pub(super) invocation: Invocation,
    pub(super) rc_files: Vec<String>,
}

impl Request {
    pub(crate) fn new(build: &Build, workspace: &Workspace) -> Result<Self> {
        let rc = flags::rc_files(build, workspace)?;
        let invocation = flags::invocation(build, &rc)?;
        let filters = Filters::new(&invocation, fill)?;
        let agrees = |host| {
            let other = rc.resolve(&build.subcommand, &build.arguments(), host);
            other.is_ok_and(|other| {
                other.patterns == invocation.patterns
                    && Filters::new(&other, fill).is_ok_and(|it| it == filters)
            })
        };
        Ok(Self {
            patterns: patterns(&invocation, workspace, build.folder())?,
            depends_on_host: !HOSTS.into_iter().all(agrees),
            options: workspace.options_for(&invocation),
            filters,
            has_rc_patterns: invocation.patterns != build.target_patterns,
            rc_files: rc.files.clone(),
            invocation,
        })
    }

    pub(crate) fn select(&self, graph: &Graph) -> Result<Selection> {
        match &self.options {
            Some(options) => self.select_in(&Graph::new(&interp::open(options)?)),
            None => self.select_in(graph),
        }
    }

    pub(super) fn select_in(&self, graph: &Graph) -> Result<Selection> {
        let mut selection = graph.tests(&self.patterns)?;
        let undefined = self.invocation.undefined_configs.iter().cloned();
        let errors = undefined.map(Diagnostic::into_error);
        selection.failures.splice(..0, errors);
        if self.depends_on_host {
            let host = std::env::consts::OS;
            let message =
                format!("the rc files select other tests on other hosts; these are for {host}");
            selection.warnings.insert(0, Diagnostic::warning(message));
        }
        selection.approximation = graph.approximation(Rule::selects_tests_by);
        self.filters.apply(&mut selection);
        Ok(selection)
    }
}

fn patterns(invocation: &Invocation, workspace: &Workspace, folder: &str) -> Result<Vec<Pattern>> {
    let filled = invocation.patterns.iter().map(|text| fill(text));
    let mut texts = filled.collect::<Result<Vec<_>>>()?;
    let pattern_file = invocation.value("target_pattern_file");
    if let Some(file) = pattern_file.filter(|file| !file.is_empty()) {
        if !texts.is_empty() {
            return Err(Diagnostic::error(
                "Bazel takes either target patterns or `--target_pattern_file`, not both",
            ));
        }
        let text = files::read_text(&workspace.root.child(fill(file)?))?;
        let lines = text.lines().filter_map(|line| line.split('#').next());
        let lines = lines.map(str::trim).filter(|line| !line.is_empty());
        texts.extend(lines.map(str::to_owned));
    }
    let parse = |text: &String| workspace.pattern(text, folder);
    texts.iter().map(parse).collect()
}
