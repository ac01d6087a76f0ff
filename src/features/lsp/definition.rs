//! Go to definition.

use gen_lsp_types::{Location, Range};

use super::cursor::{self, Subject};
use super::names;
use super::project::Project;
use super::source::Source;
use crate::base::label::Label;
use crate::model::{Grant, PackageSpec};

pub(super) fn at(project: &Project, source: &Source, offset: usize) -> Option<Location> {
    match cursor::at(project, source, offset)?.on {
        Subject::Target(label) => of_target(project, &label),
        Subject::LoadedFile(file) => start_of(project, &file).or_else(|| {
            let stub = project.workspace.settings.stub(&file)?;
            start_of(project, &project.workspace.main.label_of(stub))
        }),
        Subject::Callee { word, .. } | Subject::Name(word) => {
            let binding = names::definition(project, source, word)?;
            binding.source.location(&binding.span)
        }
        Subject::NameOfCall(_) => None,
    }
}

/// The call that declared a target, or else the file that the label names.
pub(super) fn of_target(project: &Project, label: &Label) -> Option<Location> {
    let id = label.package_id();
    let build_file = project.workspace.build_file(&id)?;
    if let Grant::Packages(PackageSpec::Only(_) | PackageSpec::Below(_)) = Grant::of(label) {
        return start_of(project, &build_file);
    }
    let package = project.loaded(&id).map(|it| it.package);
    match package.as_ref().and_then(|it| it.target(label)?.site()) {
        Some(site) => {
            let source = project.source(&build_file)?;
            source.location(&source.span_of_site(site))
        }
        None => start_of(project, label),
    }
}

fn start_of(project: &Project, file: &Label) -> Option<Location> {
    let workspace = project.workspace;
    let repo = workspace
        .repo(file.repo())
        .filter(|_| workspace.is_file(file))?;
    Some(Location::new(
        project.uri(&repo, &file.path())?,
        Range::default(),
    ))
}
