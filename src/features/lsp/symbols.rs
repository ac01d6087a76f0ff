//! The outline of a BUILD file, and the search for targets by name.

#![expect(
    deprecated,
    reason = "the protocol's symbols have a field that is left unset"
)]

use gen_lsp_types::{
    BaseSymbolInformation, DocumentSymbol, DocumentSymbolResponse, Location, SymbolInformation,
    SymbolKind,
};

use super::declared::{self, Declared};
use super::project::Project;
use super::source::{Source, SourceKind};
use crate::base::diagnostic::count;
use crate::base::repo_name::RepoName;

/// An editor asks again at each key, and shows only the best few.
const MOST_FOUND: usize = 500;

pub(super) fn outline(project: &Project, source: &Source) -> Option<DocumentSymbolResponse> {
    let loaded = (source.kind == SourceKind::Build)
        .then(|| project.loaded(&source.label.package_id()))??;
    let calls = declared::by_call(source, &loaded.package);
    if project.session.client.nests_symbols {
        let symbols = calls
            .iter()
            .map(|(call, targets)| nested(source, *call, targets));
        return Some(symbols.collect::<Vec<_>>().into());
    }
    let mut symbols = Vec::new();
    for (call, targets) in &calls {
        let location = source.location(&source.outline.calls[*call].span())?;
        for target in targets {
            let container = (!target.is_direct()).then(|| title(source, *call));
            symbols.push(flat(target.label.name(), container, location.clone()));
        }
    }
    Some(symbols.into())
}

/// A call as `kernel(area)`, or without the name if it does not spell one.
fn title(source: &Source, call: usize) -> String {
    let arguments = source
        .outline
        .words_in(&source.outline.calls[call].arguments);
    let mut names = arguments
        .iter()
        .filter(|it| it.call == Some(call) && source.keyword(it) == Some("name"));
    let name = match (names.nth(1), names.next()) {
        (Some(only), None) => only.string(),
        _ => None,
    };
    format!(
        "{}({})",
        source.callee(&source.outline.calls[call]),
        name.unwrap_or("...")
    )
}

fn nested(source: &Source, call: usize, targets: &[Declared]) -> DocumentSymbol {
    let place = &source.outline.calls[call];
    let symbol = |name, detail, kind, children| DocumentSymbol {
        name,
        detail: Some(detail),
        kind,
        tags: None,
        deprecated: None,
        range: source.text.range(&place.span()),
        selection_range: source.text.range(&place.callee),
        children,
    };
    let of_target = |it: &Declared| {
        symbol(
            it.label.name().to_owned(),
            it.target.kind(),
            SymbolKind::Struct,
            None,
        )
    };
    match targets {
        [only] if only.is_direct() => of_target(only),
        _ => {
            let children = targets.iter().map(of_target).collect();
            symbol(
                title(source, call),
                count(targets.len(), "target"),
                SymbolKind::Function,
                Some(children),
            )
        }
    }
}

fn flat(name: &str, container_name: Option<String>, location: Location) -> SymbolInformation {
    SymbolInformation {
        deprecated: None,
        location,
        base_symbol_information: BaseSymbolInformation {
            name: name.to_owned(),
            kind: SymbolKind::Struct,
            tags: None,
            container_name,
        },
    }
}

/// How well a target matches a query, the best first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Match {
    Whole,
    Start,
    Part,
    /// The query's characters occur in their order.
    Scattered,
}

fn match_of(query: &str, text: &str) -> Option<Match> {
    let text = text.to_lowercase();
    let mut characters = text.chars();
    match text.find(query) {
        Some(0) if text.len() == query.len() => Some(Match::Whole),
        Some(0) => Some(Match::Start),
        Some(_) => Some(Match::Part),
        None => (query
            .chars()
            .all(|wanted| characters.any(|it| it == wanted)))
        .then_some(Match::Scattered),
    }
}

/// The targets whose names match a query, or whose labels do if the query has a `/` or a `:`.
pub(super) fn search(project: &Project, query: &str) -> Vec<SymbolInformation> {
    let query = query.to_lowercase();
    let is_label = query.contains([':', '/']);
    let shown = |it: &Declared| {
        if is_label {
            it.label.as_str()
        } else {
            it.label.name()
        }
        .to_owned()
    };
    let packages = project.all_packages(&[RepoName::MAIN].into(), "symbols");
    let targets = packages.iter().flat_map(|package| declared::all(package));
    let mut found: Vec<_> = targets
        .filter_map(|it| Some((match_of(&query, &shown(&it))?, it)))
        .collect();
    found.sort_by(|(a, _), (b, _)| a.cmp(b));
    let symbol = |(_, target): &(Match, Declared)| {
        let source = project.source(&target.package.build_label())?;
        let call = source
            .call_at_site(target.site)
            .map(|call| title(&source, call));
        let container = format!("{} {}", target.package.id, call.unwrap_or_default());
        let location = source.location(&source.span_of_site(target.site))?;
        Some(flat(&shown(target), Some(container), location))
    };
    found.iter().take(MOST_FOUND).filter_map(symbol).collect()
}
