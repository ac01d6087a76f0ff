//! An unknown value, kept as the expression that yields it.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::AttrValue;

/// An expression that bzlgen cannot evaluate, such as `if_gpu(["kernel.cc"])`.
///
/// `Display` gives Starlark for people, in which a long call is cut. Code that needs to know what
/// went into the value reads the arguments, which are whole.
#[derive(Debug, Default)]
pub(crate) struct Unknown {
    text: String,
    /// The name that the expression starts from: `paths` in `paths.join(a, b)`.
    name: Option<Arc<str>>,
    /// The dotted name that the expression reads or calls: `paths.join`. Otherwise it is empty.
    function: String,
    /// The strings, labels and other unknowns that the value is computed from.
    arguments: Vec<AttrValue>,
    /// A hash of the expression before it was cut.
    digest: u64,
}

impl Unknown {
    /// The unknown that a bare name stands for, such as one loaded from an absent repository.
    pub(crate) fn named(name: &Arc<str>) -> Arc<Self> {
        let mut unknown = Self::new(name.to_string(), name, Vec::new());
        unknown.name = Some(name.clone());
        unknown.function = name.to_string();
        Arc::new(unknown)
    }

    /// A value that no attribute can hold, such as a struct. `text` may be `whole_text` cut short.
    pub(crate) fn new(text: String, whole_text: &str, arguments: Vec<AttrValue>) -> Self {
        let mut hasher = DefaultHasher::new();
        (whole_text, &arguments).hash(&mut hasher);
        Self {
            text,
            name: None,
            function: String::new(),
            arguments,
            digest: hasher.finish(),
        }
    }

    /// The result of an operation on this value, such as an index.
    pub(crate) fn applied(
        self: &Arc<Self>,
        text: String,
        whole_text: &str,
        mut arguments: Vec<AttrValue>,
    ) -> Self {
        arguments.push(AttrValue::Unknown(self.clone()));
        let mut result = Self::new(text, whole_text, arguments);
        result.name.clone_from(&self.name);
        result
    }

    /// Marks the result of `applied` as that of a call of `function`.
    pub(crate) fn called(mut self, function: &Self) -> Self {
        self.function.clone_from(&function.function);
        self
    }

    /// A field of this value, which is spelled `text`.
    pub(crate) fn field(self: &Arc<Self>, text: String) -> Self {
        let mut field = self.applied(text.clone(), &text, Vec::new());
        if self.function == self.text {
            field.function = text;
        }
        field
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn function(&self) -> &str {
        &self.function
    }

    /// The strings and labels among the arguments, at any depth.
    pub(crate) fn known_arguments(&self) -> impl Iterator<Item = &AttrValue> {
        let arguments = self.with_inner().into_iter().flat_map(|it| &it.arguments);
        arguments.filter(|it| !matches!(it, AttrValue::Unknown(_)))
    }

    /// The names of the unknowns that the value is computed from.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        (self.with_inner().into_iter()).filter_map(|it| it.name.as_deref())
    }

    /// This expression and the unknowns inside it. Each is listed once, since `x = f(x, x)` in a
    /// loop would otherwise double the work on each iteration.
    fn with_inner(&self) -> Vec<&Self> {
        let mut found = vec![self];
        let mut seen = FxHashSet::default();
        let mut next = 0;
        while let Some(&unknown) = found.get(next) {
            next += 1;
            for argument in &unknown.arguments {
                if let AttrValue::Unknown(inner) = argument
                    && seen.insert(inner.digest)
                {
                    found.push(inner);
                }
            }
        }
        found
    }
}

impl Drop for Unknown {
    // A loop can nest expressions deeper than the stack.
    fn drop(&mut self) {
        stacker::maybe_grow(64 << 10, 1 << 20, || self.arguments.clear());
    }
}

impl fmt::Display for Unknown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl PartialEq for Unknown {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Unknown {}

impl Ord for Unknown {
    fn cmp(&self, other: &Self) -> Ordering {
        (&self.text, self.digest).cmp(&(&other.text, other.digest))
    }
}

impl PartialOrd for Unknown {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Unknown {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.digest);
    }
}
