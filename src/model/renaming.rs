//! Renames the repositories in a package's labels, to compare it with another revision's package.

use std::sync::Arc;

use super::{AttrValue, Declaration, Package, PackageSpec, Part};
use crate::base::label::Label;
use crate::base::repo_name::RepoName;

impl Package {
    pub(crate) fn rename_repos(&mut self, new_name: &impl Fn(RepoName) -> RepoName) {
        let rename = |label: &mut Label| *label = label.with_repo(new_name(label.repo()));
        self.id.repo = new_name(self.id.repo);
        for rule in &mut self.rules {
            rename(&mut rule.label);
            (rule.attrs.iter_mut()).for_each(|(_, value)| rename_within(value, &rename));
        }
        (self.defaults.attrs.iter_mut()).for_each(|(_, value)| rename_within(value, &rename));
        self.defaults.visibility.iter_mut().for_each(rename);
        for declaration in self.others.values_mut() {
            match declaration {
                Declaration::File(visibility) => visibility.iter_mut().flatten().for_each(rename),
                Declaration::Group(group) => {
                    group.includes.iter_mut().for_each(rename);
                    for spec in group.packages.iter_mut().chain(&mut group.excluded) {
                        if let PackageSpec::Only(id) | PackageSpec::Below(id) = spec {
                            id.repo = new_name(id.repo);
                        }
                    }
                }
                Declaration::EnvironmentGroup(_) => {}
            }
        }
    }
}

fn rename_within(value: &mut AttrValue, rename: &impl Fn(&mut Label)) {
    if let AttrValue::Concatenation(parts) = value {
        for part in parts {
            if let Part::Select(branches) = part {
                for (condition, _) in Arc::make_mut(branches) {
                    rename(condition);
                }
            }
        }
    }
    value.each_leaf_mut(&mut |leaf| {
        if let AttrValue::Label(label) = leaf {
            rename(label);
        }
    });
}
