//! Turns a `PackageBuilder` into a `Package`.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use starlark::codemap::Span;

use super::builder::{Declared, Other, PackageBuilder};
use crate::interp::Interpreter;
use crate::interp::assumed::Moment;
use crate::interp::context::function_name;
use crate::model::{
    Assumption, AttrValue, CallSite, Declaration, Defaults, EnvironmentGroup, Generator, Package,
    PackageGroup, Reads, Rule,
};
use crate::workspace::Workspace;

impl PackageBuilder {
    /// The package as it stands.
    pub(crate) fn to_package(&self, workspace: &Workspace) -> Package {
        let declared = self.rules.read().unwrap();
        let rules = declared.values().map(|it| it.target.clone()).collect();
        self.assemble(rules, workspace)
    }

    /// Builds the package. `rests_on` gives the assumptions that reach a moment, if those are kept.
    pub(in crate::interp) fn finish(
        self,
        interpreter: &Interpreter,
        rests_on: &dyn Fn(&Moment) -> Option<Arc<[Assumption]>>,
    ) -> Package {
        let declared = std::mem::take(&mut *self.rules.write().unwrap());
        // One call of a macro makes many rules.
        let mut sites = FxHashMap::default();
        let rule_of = |declared| {
            let declared: Declared = Arc::unwrap_or_clone(declared);
            let mut target = declared.target;
            target.rests_on = rests_on(&declared.moment);
            if let Some(call) = declared.call.filter(|_| interpreter.options.keeps_sites) {
                let symbolic = target.macro_call.as_ref().map(|it| it.generator.as_str());
                let function = symbolic.or(declared.generator.map(function_name));
                let site = sites
                    .entry((call, declared.given_name.clone()))
                    .or_insert_with(|| self.site(call, function, declared.given_name));
                target.site.clone_from(site);
            }
            target
        };
        let rules = declared.into_values().map(rule_of).collect();
        self.assemble(rules, interpreter.workspace)
    }

    fn site(
        &self,
        call: Span,
        function: Option<&str>,
        given_name: Option<String>,
    ) -> Option<Arc<CallSite>> {
        let (line, column) = self.source.opening_parenthesis(call)?;
        let generator = function.map(|it| Generator {
            function: it.to_owned(),
            name: self.source.literal_name(call),
        });
        Some(Arc::new(CallSite {
            line,
            column,
            generator,
            // A call among the arguments may have a `name` of its own.
            given_name: given_name.map(|last| self.source.literal_name(call).unwrap_or(last)),
        }))
    }

    fn assemble(&self, mut rules: Vec<Rule>, workspace: &Workspace) -> Package {
        rules.sort_unstable_by(|a, b| a.label.name().cmp(b.label.name()));
        let visibility = &self.default_visibility;
        let labels = visibility.iter().filter_map(AttrValue::as_label);
        Package {
            id: self.id.clone(),
            rules,
            others: self.other_targets(),
            defaults: Defaults {
                visibility: labels.cloned().collect(),
                attrs: self.default_attrs.clone(),
                has_unknown_visibility: visibility.iter().any(AttrValue::has_unknown),
                settings: self.settings.clone(),
                licenses: self.licenses.clone(),
                hides_files: !workspace.behaviour.exports_files_implicitly,
                covers_config_settings: workspace.behaviour.checks_config_setting_visibility
                    && !workspace.behaviour.config_settings_are_public,
            },
            declarations: self.declarations.clone(),
            build_file: self.source.name.to_string(),
            reads: Reads {
                build_file: self.source.label.name().to_owned(),
                folders: self.folders_read.clone(),
                globs: self.globs.clone(),
                glob_patterns: self.glob_patterns.clone(),
                ..Reads::default()
            },
            ..Package::default()
        }
    }

    fn other_targets(&self) -> BTreeMap<String, Declaration> {
        let declaration = |other: &Other| match other {
            Other::Output => None,
            Other::Source => Some(Declaration::File(None)),
            Other::Exported(visibility) => Some(Declaration::File(Some(visibility.clone()))),
            Other::EnvironmentGroup(group, call) => {
                Some(Declaration::EnvironmentGroup(EnvironmentGroup {
                    site: call.and_then(|call| self.site(call, None, None)),
                    ..group.clone()
                }))
            }
            Other::Group(group, call) => Some(Declaration::Group(PackageGroup {
                site: call.and_then(|call| self.site(call, None, None)),
                ..group.clone()
            })),
        };
        self.others
            .iter()
            .filter_map(|(name, other)| Some((name.clone(), declaration(other)?)))
            .collect()
    }
}
