//! The names and severities of the checks.

use crate::base::diagnostic::{Diagnostic, Result};

/// Something that combining could lose or change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Check {
    name: &'static str,
    /// Whether the check finds a certain loss, and so an error.
    is_loss: bool,
}

impl Check {
    pub(crate) const SHADOWED_CLASS: Self = Self::loss("shadowed-class");
    pub(crate) const PRIVATE_CLASS: Self = Self::loss("private-class");
    pub(crate) const DUNDER_ALL: Self = Self::loss("dunder-all");
    pub(crate) const LOAD_TESTS: Self = Self::loss("load-tests");
    pub(crate) const REBOUND_RUNNER: Self = Self::loss("rebound-runner");
    pub(crate) const UNGUARDED_MAIN: Self = Self::loss("unguarded-main");
    pub(crate) const PYTEST_ONLY: Self = Self::loss("pytest-only");
    pub(crate) const NOT_A_MODULE: Self = Self::loss("not-a-module");
    pub(crate) const MAIN_SETUP: Self = Self::change("main-setup");
    pub(crate) const DIFFERENT_RUNNER: Self = Self::change("different-runner");
    pub(crate) const CODE_AFTER_MAIN: Self = Self::change("code-after-main");
    pub(crate) const NAMES_MAIN: Self = Self::change("names-main");
    pub(crate) const EXIT_ON_IMPORT: Self = Self::change("exit-on-import");
    pub(crate) const DYNAMIC_CLASSES: Self = Self::change("dynamic-classes");
    pub(crate) const REPEATED_CLASS: Self = Self::change("repeated-class");
    pub(crate) const MODULE_FIXTURE: Self = Self::change("module-fixture");
    pub(crate) const DUPLICATE_FLAG: Self = Self::change("duplicate-flag");
    pub(crate) const SHARED_ENVIRONMENT: Self = Self::change("shared-environment");
    pub(crate) const SHARED_STATE: Self = Self::change("shared-state");
    pub(crate) const UNLISTED_SOURCE: Self = Self::change("unlisted-source");
    pub(crate) const UNREAD_SOURCE: Self = Self::change("unread-source");
    pub(crate) const SAVES_NOTHING: Self = Self::change("saves-nothing");

    const ALL: [Self; 22] = [
        Self::SHADOWED_CLASS,
        Self::PRIVATE_CLASS,
        Self::DUNDER_ALL,
        Self::LOAD_TESTS,
        Self::REBOUND_RUNNER,
        Self::UNGUARDED_MAIN,
        Self::PYTEST_ONLY,
        Self::NOT_A_MODULE,
        Self::MAIN_SETUP,
        Self::DIFFERENT_RUNNER,
        Self::CODE_AFTER_MAIN,
        Self::NAMES_MAIN,
        Self::EXIT_ON_IMPORT,
        Self::DYNAMIC_CLASSES,
        Self::REPEATED_CLASS,
        Self::MODULE_FIXTURE,
        Self::DUPLICATE_FLAG,
        Self::SHARED_ENVIRONMENT,
        Self::SHARED_STATE,
        Self::UNLISTED_SOURCE,
        Self::UNREAD_SOURCE,
        Self::SAVES_NOTHING,
    ];

    const fn loss(name: &'static str) -> Self {
        Self {
            name,
            is_loss: true,
        }
    }

    const fn change(name: &'static str) -> Self {
        Self {
            name,
            is_loss: false,
        }
    }

    pub(super) fn named(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|check| check.name == name);
        found.ok_or_else(|| {
            let names = Self::ALL.map(Self::name);
            Diagnostic::error(format!("there is no check named `{name}`"))
                .suggest(name, names)
                .note(format!("the checks are {}", names.join(", ")))
        })
    }

    pub(crate) fn name(self) -> &'static str {
        self.name
    }

    pub(super) fn finding(self, message: String) -> Diagnostic {
        self.finding_if(true, message)
    }

    /// A loss that is not certain is only a warning.
    pub(super) fn finding_if(self, is_certain: bool, message: String) -> Diagnostic {
        let finding = Diagnostic::warning(message).found_by(self.name);
        if self.is_loss && is_certain {
            finding.into_error()
        } else {
            finding
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Check;

    #[test]
    fn the_manual_lists_every_check_with_its_severity() {
        let manual = include_str!("../../../docs/combine.md");
        for check in Check::ALL {
            let severity = if check.is_loss { "error" } else { "warning" };
            let row = format!("| `{}` | {severity} |", check.name);
            assert!(manual.contains(&row), "docs/combine.md lacks {row}");
        }
    }
}
