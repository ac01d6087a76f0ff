//! The arguments of a call to a builtin.

use starlark::collections::SmallMap;
use starlark::values::StringValue;
use starlark::values::dict::DictRef;

use super::prelude::*;
use super::{Printer, Unknown, has_at_most, sequence, small_int, type_name};
use crate::base::limits::{Limits, exceeded};
use crate::interp::dialect::hooks::RESERVED_SUFFIX;
use crate::interp::text::decode;
use crate::workspace::Workspace;

/// The arguments of a call as pairs of a name and a value.
pub(crate) type Named<'v> = Vec<(&'v str, Value<'v>)>;

pub(crate) struct Call<'v, 'a> {
    pub(crate) function: &'a str,
    /// The receiver of a method. For a function, this is Starlark's `None`.
    pub(crate) this: Value<'v>,
    pub(crate) arguments: &'a Arguments<'v, 'a>,
    pub(crate) heap: Heap<'v>,
}

/// One parameter, and what was passed for it.
#[derive(Clone, Copy)]
pub(crate) struct Argument<'v, 'a> {
    function: &'a str,
    name: &'static str,
    pub(crate) given: Option<Value<'v>>,
}

impl<'v, 'a> Call<'v, 'a> {
    pub(crate) fn new(
        function: &'a str,
        this: Value<'v>,
        arguments: &'a Arguments<'v, 'a>,
        eval: &Evaluator<'v, '_, '_>,
    ) -> Self {
        Self {
            function,
            this,
            arguments,
            heap: eval.heap(),
        }
    }

    /// Matches the arguments to parameters. `/x` is positional only, `=x` named only, and `x?`
    /// optional.
    #[inline]
    pub(crate) fn bind<const N: usize>(
        &self,
        parameters: [&'static str; N],
    ) -> Outcome<[Argument<'v, 'a>; N]> {
        let function = self.function;
        let mut bound = parameters.map(|name| Argument {
            function,
            name,
            given: None,
        });
        let mut count = 0;
        for value in self.arguments.positions(self.heap)? {
            match bound.get_mut(count).filter(|it| !it.name.starts_with('=')) {
                Some(argument) => argument.given = Some(value),
                None => bail!("`{function}` takes at most {count} positional arguments"),
            }
            count += 1;
        }
        let named = if self.arguments.len()? == count {
            SmallMap::new()
        } else {
            self.arguments.names_map()?
        };
        for (name, value) in named {
            let name = name.as_str();
            match bound.iter_mut().find(|argument| argument.name() == name) {
                Some(argument) if argument.name.starts_with('/') => {
                    bail!("`{function}` takes `{name}` only by position")
                }
                Some(argument) if argument.given.is_some() => {
                    bail!("`{function}` got `{name}` twice")
                }
                Some(argument) => argument.given = Some(value),
                None => {
                    let error = failure!("`{function}` has no parameter `{name}`");
                    return Err(error.suggest(name, bound.map(Argument::name)).into());
                }
            }
        }
        let is_missing = |it: &&Argument| it.given.is_none() && !it.name.ends_with('?');
        match bound.iter().find(is_missing) {
            Some(missing) => bail!("`{function}` needs the argument `{}`", missing.name()),
            None => Ok(bound),
        }
    }

    pub(crate) fn positional(&self) -> Outcome<Vec<Value<'v>>> {
        Ok(self.arguments.positions(self.heap)?.collect())
    }

    /// The named arguments, with `RESERVED_SUFFIX` still on any name that the rewrite gave it to.
    pub(crate) fn raw_keywords(&self) -> Outcome<Named<'v>> {
        self.arguments.names_map().map(pairs)
    }

    /// Calls `function` with the same arguments.
    pub(crate) fn forward_to(
        &self,
        function: Value<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> Outcome<Value<'v>> {
        eval.eval_function(function, &self.positional()?, &self.raw_keywords()?)
    }

    /// The arguments of a function that takes any names, and nothing by position.
    pub(crate) fn named_only(&self) -> Outcome<SmallMap<StringValue<'v>, Value<'v>>> {
        if self.arguments.positions(self.heap)?.next().is_some() {
            bail!("`{}` takes only named arguments", self.function);
        }
        self.keywords()
    }

    /// The named arguments, under the names that were written.
    pub(crate) fn keywords(&self) -> Outcome<SmallMap<StringValue<'v>, Value<'v>>> {
        let named = self.arguments.names_map()?;
        if !named.keys().any(|name| name.ends_with(RESERVED_SUFFIX)) {
            return Ok(named);
        }
        let written = |name: &str| self.heap.alloc_str(name.trim_end_matches(RESERVED_SUFFIX));
        let renamed = named.iter().map(|(name, value)| (written(name), *value));
        Ok(renamed.collect())
    }

    /// The call as Starlark.
    pub(crate) fn text(&self, workspace: &Workspace) -> Outcome<String> {
        let mut arguments = Vec::new();
        for value in self.positional()? {
            arguments.push(Printer::repr_of(value, workspace)?);
        }
        for (name, value) in self.keywords()? {
            let value = Printer::repr_of(value, workspace)?;
            arguments.push(format!("{} = {value}", name.as_str()));
        }
        Ok(format!("{}({})", self.function, arguments.join(", ")))
    }

    /// One named argument, whatever else was passed.
    pub(crate) fn named(&self, name: &'static str) -> Outcome<Argument<'v, 'a>> {
        let named = self.arguments.names_map()?;
        let found = named.into_iter().find(|(key, _)| key.as_str() == name);
        Ok(Argument {
            function: self.function,
            name,
            given: found.map(|(_, value)| value),
        })
    }

    /// The items of something iterable, which must not be more than a list may hold.
    pub(crate) fn items(&self, iterable: Value<'v>, limits: &Limits) -> Outcome<Vec<Value<'v>>> {
        if let Some(items) = sequence(iterable) {
            return Ok(items.to_vec());
        }
        let function = self.function;
        if iterable.get_type() == "range" && !has_at_most(iterable, limits.size) {
            let what = format!("`{function}` is given too many items");
            return Err(exceeded(&what, "size", limits.size).into());
        }
        let Ok(items) = iterable.iterate(self.heap) else {
            let found = type_name(iterable);
            bail!("`{function}` needs something iterable, not {found}");
        };
        Ok(items.collect())
    }
}

pub(crate) fn pairs<'v>(named: SmallMap<StringValue<'v>, Value<'v>>) -> Named<'v> {
    let pair = |(name, value): (StringValue<'v>, _)| (name.as_str(), value);
    named.into_iter().map(pair).collect()
}

impl<'v> Argument<'v, '_> {
    pub(crate) fn name(self) -> &'static str {
        self.name.trim_matches(['/', '=', '?'])
    }

    /// The argument's value, or Starlark's `None` if it was left out.
    pub(crate) fn value(self) -> Value<'v> {
        self.given.unwrap_or_else(Value::new_none)
    }

    /// The argument, unless it was left out or is `None`.
    pub(crate) fn some(self) -> Option<Self> {
        self.given.filter(|value| !value.is_none()).map(|_| self)
    }

    pub(crate) fn mismatch(self, wanted: &str) -> starlark::Error {
        let Self { function, .. } = self;
        let name = self.name();
        let found = type_name(self.value());
        failure!("`{function}`: `{name}` must be {wanted}, not {found}").into()
    }

    pub(crate) fn str(self) -> Outcome<&'v str> {
        self.value()
            .unpack_str()
            .ok_or_else(|| self.mismatch("a string"))
    }

    pub(crate) fn str_or(self, default: &'v str) -> Outcome<&'v str> {
        self.given.map_or(Ok(default), |_| self.str())
    }

    pub(crate) fn int(self) -> Outcome<i64> {
        small_int(self.value()).ok_or_else(|| self.mismatch("an int of 32 bits"))
    }

    pub(crate) fn int_or(self, default: i64) -> Outcome<i64> {
        self.given.map_or(Ok(default), |_| self.int())
    }

    pub(crate) fn bool_or(self, default: bool) -> Outcome<bool> {
        self.given
            .map_or(Some(default), Value::unpack_bool)
            .ok_or_else(|| self.mismatch("a bool"))
    }

    /// The items of a list or tuple. An argument that was left out has none.
    pub(crate) fn list(self) -> Outcome<Vec<Value<'v>>> {
        match self.given {
            None => Ok(Vec::new()),
            Some(value) => (sequence(value).map(<[_]>::to_vec))
                .or_else(|| Unknown::from_value(value).map(Unknown::known_items))
                .ok_or_else(|| self.mismatch("a list")),
        }
    }

    /// A list of strings, as ordinary text.
    pub(crate) fn strings(self) -> Outcome<Vec<String>> {
        let text = |item: Value| match (item.unpack_str(), Unknown::from_value(item)) {
            (Some(text), _) => Ok(decode(text).into_owned()),
            (_, Some(unknown)) => Ok(decode(&unknown.marker()).into_owned()),
            _ => bail!(
                "`{}`: each item of `{}` must be a string, not {}",
                self.function,
                self.name(),
                type_name(item)
            ),
        };
        self.list()?.into_iter().map(text).collect()
    }

    /// The entries of a dict. An argument that was left out or is `None` has none.
    pub(crate) fn entries(self) -> Outcome<Vec<(Value<'v>, Value<'v>)>> {
        let Some(value) = self.some().map(Self::value) else {
            return Ok(Vec::new());
        };
        (DictRef::from_value(value).map(|dict| dict.iter().collect()))
            .or_else(|| Unknown::from_value(value).map(Unknown::known_entries))
            .ok_or_else(|| self.mismatch("a dict"))
    }

    pub(crate) fn function(self) -> Outcome<Value<'v>> {
        let value = self.value();
        if value.parameters_spec().is_none() && Unknown::from_value(value).is_none() {
            return Err(self.mismatch("a function"));
        }
        Ok(value)
    }
}
