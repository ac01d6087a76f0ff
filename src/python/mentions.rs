//! The modules that a file imports, or may look for.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Expr, ExprCall, Stmt, StmtImportFrom};

use super::{parent_package, syntax};

/// Functions that are called to find out whether a module is there.
const PROBES: [&str; 4] = ["find_loader", "find_spec", "import_module", "importorskip"];

/// What a file does if a module is missing. The later, the more surely it carries on without it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    /// The file imports the module as soon as it is loaded, and would fail.
    Required,
    /// The file imports the module in a function or a branch, or passes its name to a function.
    Possible,
    /// The file tries the import, or asks whether the module is there.
    Optional,
}

/// The dotted names in a file that may be modules, each with the packages around it. Relative
/// imports start from `package`. A file that cannot be parsed has none.
pub(crate) fn mentions(contents: &[u8], package: &str) -> Vec<(String, Need)> {
    let mut reader = Reader {
        package,
        need: Need::Required,
        found: Vec::new(),
    };
    if let Ok(tree) = syntax::parse(&String::from_utf8_lossy(contents)) {
        reader.visit_body(&tree.body);
    }
    reader.found.sort();
    reader.found.dedup();
    reader.found
}

struct Reader<'a> {
    package: &'a str,
    need: Need,
    found: Vec<(String, Need)>,
}

impl Reader<'_> {
    fn add(&mut self, dotted: &str, need: Need) {
        let mut module = dotted;
        while !module.is_empty() {
            self.found.push((module.to_owned(), need));
            module = parent_package(module);
        }
    }

    fn add_from(&mut self, import: &StmtImportFrom) {
        let mut base = if import.level == 0 { "" } else { self.package };
        for _ in 1..import.level {
            base = parent_package(base);
        }
        for alias in &import.names {
            let module = import.module.as_deref().unwrap_or_default();
            let mut parts = vec![base, module, &alias.name];
            parts.retain(|part| !matches!(*part, "" | "*"));
            self.add(&parts.join("."), self.need);
        }
    }

    fn add_argument(&mut self, call: &ExprCall) {
        let is_name_part = |it: char| it.is_alphanumeric() || matches!(it, '_' | '.');
        let function = match &*call.func {
            Expr::Attribute(attribute) => Some(attribute.attr.as_str()),
            other => syntax::name(other),
        };
        let is_probe = function.is_some_and(|name| PROBES.contains(&name));
        let need = if is_probe {
            Need::Optional
        } else {
            Need::Possible
        };
        let texts = syntax::arguments(call).filter_map(syntax::string);
        for text in texts.filter(|text| text.chars().all(is_name_part)) {
            self.add(text, need);
        }
    }
}

impl<'a> Visitor<'a> for Reader<'_> {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        let inner = match stmt {
            Stmt::Import(import) => {
                return (import.names.iter()).for_each(|alias| self.add(&alias.name, self.need));
            }
            Stmt::ImportFrom(import) => return self.add_from(import),
            Stmt::Try(attempt) if !attempt.handlers.is_empty() => Need::Optional,
            // A `with` may suppress an `ImportError`, or assert that the import fails.
            Stmt::With(_) => Need::Optional,
            _ => Need::Possible,
        };
        let outer = self.need;
        self.need = outer.max(inner);
        visitor::walk_stmt(self, stmt);
        self.need = outer;
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        if let Expr::Call(call) = expr {
            self.add_argument(call);
        }
        visitor::walk_expr(self, expr);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_mention_has_the_need_of_its_place() {
        let text = "
import a.b
from .. import c
from .d import *
try:
    import e
except ImportError:
    pass
def f():
    from g import h
    importlib.util.find_spec('i')
    patch('j.k', 'not a name')
";
        let found = super::mentions(text.as_bytes(), "p.q");
        let found: Vec<_> = found
            .iter()
            .map(|(name, need)| format!("{name} {need:?}"))
            .collect();
        assert_eq!(
            found.join(", "),
            "a Required, a.b Required, e Optional, g Possible, g.h Possible, i Optional, \
             j Possible, j.k Possible, p Required, p.c Required, p.q Required, p.q.d Required"
        );
    }
}
