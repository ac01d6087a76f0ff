//! The attributes of a repository rule or of an extension's tag.

use super::attr::declared;
use super::convert::Converter;
use super::reflect::{Form, to_starlark};
use super::selects::Selects;
use crate::interp::builtins::from_json;
use crate::interp::labels::Labels;
use crate::interp::values::Argument;
use crate::interp::values::prelude::*;
use crate::model::AttrSpec;
use crate::workspace;

#[derive(Default)]
pub(crate) struct Signature(Vec<(String, AttrSpec)>);

impl Signature {
    pub(in crate::interp) fn of(attrs: Argument) -> Outcome<Self> {
        let attrs = declared(attrs)?.into_iter();
        Ok(Self(
            attrs
                .filter_map(|(name, it)| Some((name.to_owned(), it?.spec.clone())))
                .collect(),
        ))
    }

    pub(in crate::interp) fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(known, _)| known == name)
    }

    /// Checks the arguments of a call of `callee`, and gives each attribute its value.
    pub(in crate::interp) fn apply<'v>(
        &self,
        callee: &str,
        arguments: &workspace::Arguments,
        labels: Labels,
        heap: Heap<'v>,
    ) -> Outcome<Vec<(&str, Value<'v>)>> {
        let names = || self.0.iter().map(|(name, _)| name);
        if let Some(odd) = arguments.keys().find(|key| !names().any(|it| it == *key)) {
            return Err(failure!("`{callee}` has no attribute `{odd}`")
                .suggest(odd, names())
                .into());
        }
        let converter = Converter {
            labels,
            heap,
            selects: &Selects::default(),
        };
        let mut values = Vec::new();
        for (name, spec) in &self.0 {
            let value = match arguments.get(name).filter(|it| !it.is_null()) {
                Some(given) => converter
                    .attribute(spec, from_json(given, heap))
                    .map_err(|error| error.context(format_args!("`{name}` of `{callee}`")))?,
                None if spec.is_mandatory => bail!("`{callee}` needs the attribute `{name}`"),
                None => spec.default.clone(),
            };
            values.push((name.as_str(), to_starlark(&value, Form::Typed, heap)));
        }
        Ok(values)
    }
}
