//! Bazel's dialect on the stock `starlark` crate.
//!
//! starlark-rust's syntax tree is read-only, so each file is lexed as Bazel lexes it and written
//! out again with calls to [`hooks`] wherever starlark-rust would behave differently. [`Source`]
//! maps places back.

mod checks;
mod layout;
mod lexer;
mod literal;
pub(crate) mod outline;
mod plain;
mod rewrite;
mod shapes;
mod source;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

pub(super) use checks::top_level;
pub(crate) use layout::{CallStatement, LoadedSymbol, call_statements};
pub(crate) use plain::literals;
pub(super) use plain::{Tokens, leading_loads};
pub(super) use rewrite::Instrumentation;
pub(super) use shapes::shapes;
pub(super) use source::{FileKind, Source, SourceFile};
use starlark::syntax::{AstModule, Dialect};

use crate::base::diagnostic::Result;
use crate::base::limits::Limits;

/// Globals that only rewritten code calls.
pub(super) mod hooks {
    pub(crate) const PREFIX: &str = "_bz_";
    /// `enter("name offset", kwargs)` starts each function, to refuse recursion and to take
    /// `RESERVED_SUFFIX` off the keys of its `**kwargs`.
    pub(crate) const ENTER: &str = "_bz_enter";
    /// `method(value, index)` replaces `value.NAME` for the names in `OVERRIDDEN_METHODS`.
    pub(crate) const METHOD: &str = "_bz_method";
    /// `slice(x, a, b)` replaces `x[a:b]`.
    pub(crate) const SLICE: &str = "_bz_slice";
    /// `x += addend(x, y)` replaces `x += y`, to check `y` and the size of the result.
    pub(crate) const ADDEND: &str = "_bz_addend";
    /// `x = augmented("|=", x, y)` replaces `x |= y`.
    pub(crate) const AUGMENTED: &str = "_bz_augmented";
    /// `item("|=", x, key)(y)` replaces `x[key] |= y`.
    pub(crate) const ITEM: &str = "_bz_item";
    /// `f(**keywords(x))` replaces `f(**x)`, so that `x` may be an unknown or have reserved names.
    pub(crate) const KEYWORDS: &str = "_bz_keywords";
    /// `assume(name, index)` replaces a name that stands for something absent.
    pub(crate) const ASSUME: &str = "_bz_assume";
    /// `statement(offset)` precedes each top-level statement of a file that can see an absent name.
    pub(crate) const STATEMENT: &str = "_bz_statement";
    /// `f(name = named(x))` replaces `f(name = x)` in a BUILD file whose calls are looked up by
    /// name.
    pub(crate) const NAMED: &str = "_bz_named";
    /// `strings(number)` replaces a BUILD file's list of plain strings.
    pub(crate) const STRINGS: &str = "_bz_strings";
    /// `x = grown(x, y)` replaces `x += y` for a string that a loop builds, and `joined(x)` each
    /// read of it.
    pub(crate) const GROWN: &str = "_bz_grown";
    pub(crate) const JOINED: &str = "_bz_joined";
    /// `a, b = unpacked(2, (x))` replaces `a, b = x` in a file that reads absent names.
    pub(crate) const UNPACKED: &str = "_bz_unpacked";
    /// `hit(counter)` precedes each statement when coverage is measured.
    pub(crate) const HIT: &str = "_bz_hit";
    pub(crate) const PERCENT: &str = "_bz_percent";
    pub(crate) const SHIFT: &str = "_bz_shift";
    pub(crate) const TIMES: &str = "_bz_times";
    pub(crate) const UNION: &str = "_bz_union";
    pub(crate) const LESS: &str = "_bz_less";
    pub(crate) const AT_MOST: &str = "_bz_at_most";
    pub(crate) const GREATER: &str = "_bz_greater";
    pub(crate) const AT_LEAST: &str = "_bz_at_least";
    pub(crate) const EQUAL: &str = "_bz_equal";
    pub(crate) const UNEQUAL: &str = "_bz_unequal";
    pub(crate) const IN: &str = "_bz_in";
    pub(crate) const NOT_IN: &str = "_bz_not_in";
    pub(crate) const PLUS: &str = "_bz_plus";
    pub(crate) const MINUS: &str = "_bz_minus";
    pub(crate) const DIVIDE: &str = "_bz_divide";
    pub(crate) const FLOOR_DIVIDE: &str = "_bz_floor_divide";
    /// The suffix that the rewrite adds to each name that `is_reserved`.
    pub(crate) const RESERVED_SUFFIX: &str = "_bzr_";

    /// Whether the rewrite must change a user's name. starlark-rust reserves `async` and `await`,
    /// which Bazel does not, and no name may be that of a hook.
    pub(crate) fn is_reserved(name: &[u8]) -> bool {
        matches!(name, b"async" | b"await") || name.starts_with(PREFIX.as_bytes())
    }
}

/// Whether a method of this name changes a list, a dict or a set.
#[rustfmt::skip]
pub(super) fn is_mutator(method: &[u8]) -> bool {
    matches!(
        method,
        b"add" | b"append" | b"clear" | b"difference_update" | b"discard" | b"extend" | b"insert"
            | b"intersection_update" | b"pop" | b"popitem" | b"remove" | b"setdefault"
            | b"symmetric_difference_update" | b"update"
    )
}

fn hooking(operators: &[(&str, &str)]) -> HashMap<String, String> {
    let owned = |(operator, hook): &(&str, &str)| ((*operator).to_owned(), (*hook).to_owned());
    operators.iter().map(owned).collect()
}

static OPERATOR_HOOKS: LazyLock<HashMap<String, String>> = LazyLock::new(|| {
    hooking(&[
        ("%", hooks::PERCENT),
        ("<<", hooks::SHIFT),
        ("*", hooks::TIMES),
        ("|", hooks::UNION),
        ("<", hooks::LESS),
        ("<=", hooks::AT_MOST),
        (">", hooks::GREATER),
        (">=", hooks::AT_LEAST),
    ])
});

/// The hooks for operators that starlark-rust gets wrong only between a float and an int beyond 32
/// bits. These operators are much used, so only files that make floats pay for the hooks.
static FLOAT_HOOKS: LazyLock<HashMap<String, String>> = LazyLock::new(|| {
    hooking(&[
        ("==", hooks::EQUAL),
        ("!=", hooks::UNEQUAL),
        ("in", hooks::IN),
        ("not in", hooks::NOT_IN),
        ("+", hooks::PLUS),
        ("-", hooks::MINUS),
        ("/", hooks::DIVIDE),
        ("//", hooks::FLOOR_DIVIDE),
    ])
});

/// Parses a file as Bazel would, into a tree that starlark-rust runs as Bazel would.
pub(super) fn parse(
    file: SourceFile,
    extra: &Instrumentation,
    limits: &Limits,
) -> Result<(Arc<Source>, AstModule)> {
    let rewritten = rewrite::rewrite(&file, extra, limits.nesting)
        .map_err(|error| file.merge_conflict().unwrap_or(error))?;
    let mut source = Source::new(file, rewritten.marks, rewritten.lists);
    source.has_odd_annotation = rewritten.has_odd_annotation;
    let dialect = Dialect {
        enable_keyword_only_arguments: true,
        enable_load_reexport: false,
        ..Dialect::Standard
    };
    let mut ast = AstModule::parse(&source.key, rewritten.text, &dialect).map_err(|error| {
        let conflict = source.merge_conflict();
        conflict.unwrap_or_else(|| source.syntax_error(&error))
    })?;
    if source.kind.is_bzl() {
        checks::check_bzl(&source, &ast)?;
    }
    if rewritten.has_hooked_operator {
        ast.replace_binary_operators(&OPERATOR_HOOKS);
    }
    if rewritten.makes_floats {
        ast.replace_binary_operators(&FLOAT_HOOKS);
    }
    Ok((Arc::new(source), ast))
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;

    use crate::interp::{Interpreter, LoadOptions, open_detached};
    use crate::workspace::Options;

    #[rustfmt::skip]
    const PIECES: [&str; 44] = [
        "x", "1", "2.", "'a'", "'é'", "r'\\''", "\"\"\"\r\n\"\"\"", "'", "\\", "(", ")", "[", "]", "{", "}", ",", ":", ";", ".", "=",
        "+=", "|=", "%", "*", "**", "<", "-", " ", "\t", "\n", "\n ", "\r", "#", "def f(name):", "lambda", " if ", " else ",
        " for x in ", ".format", ".split", "async", "return ", "\u{feff}", "x = [1]\n",
    ];

    proptest! {
        #![proptest_config(crate::seeded(3000))]

        #[test]
        fn no_text_crashes_the_rewrite_or_shows_it(pieces in vec(select(&PIECES[..]), 0..12)) {
            let workspace = open_detached(&Options::default()).unwrap();
            let interpreter = Interpreter::new(&workspace, LoadOptions::default());
            let label = crate::base::label::Label::main("", "f.bzl");
            let file = super::SourceFile::new(&workspace.main, label, super::FileKind::Bzl, pieces.concat().as_bytes());
            if let Err(error) = interpreter.prepare(&file, &mut crate::interp::loads::Chain::default()) {
                prop_assert!(error.location().is_some() && !error.to_string().contains(super::hooks::PREFIX), "{error}");
            }
        }
    }
}
