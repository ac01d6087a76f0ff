//! `unexpanded_rule`, with which a stub says that a name of an absent repository declares one target.

use super::unexpanded::record_call;
use crate::base::repo_name::RepoName;
use crate::interp::values::prelude::*;
use crate::interp::values::{Call, Unknown, note_passed_code};
use crate::model::Symbol;

/// A rule that takes any arguments, and keeps them as an unexpanded call does. Unlike a `rule` with
/// guessed types, it can neither refuse a call nor take a file for plain text.
#[derive(ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
struct UnexpandedRule {
    /// The name that is loaded from the absent file.
    origin: Symbol,
    /// The kind of the targets: that name, or one of its fields, as in `tools.generate`.
    kind: String,
}

starlark_simple_value!(UnexpandedRule);
shown_as!(UnexpandedRule, "<rule>");

pub(crate) fn unexpanded_rule<'v>(
    call: &Call<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let [symbol] = call.bind(["symbol"])?;
    let context = context(eval);
    let read = |(file, kind): (&str, &str)| {
        let file = context.labels_of(&context.source).parse(file).ok()?;
        let origin = Symbol {
            // Settings may name a repository that only another module declares.
            file: match file.repo().undeclared() {
                Some(repo) => file.with_repo(RepoName::new(repo)),
                None => file,
            },
            name: kind.split('.').next().filter(|it| !it.is_empty())?.into(),
        };
        let kind = kind.to_owned();
        Some(UnexpandedRule { origin, kind })
    };
    let rule = symbol.str()?.rsplit_once('%').and_then(read);
    let wanted = "a file and a name, as in \"@repo//:defs.bzl%name\"";
    Ok(call
        .heap
        .alloc(rule.ok_or_else(|| symbol.mismatch(wanted))?))
}

#[starlark_value(type = "rule")]
impl<'v> StarlarkValue<'v> for UnexpandedRule {
    fn invoke(
        &self,
        me: Value<'v>,
        arguments: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> Outcome<Value<'v>> {
        let call = Call::new(&self.kind, me, arguments, eval);
        note_passed_code(&call, &self.origin, eval)?;
        // The stub says nothing of what a call returns, or of what one without a `name` does.
        let unknown = call.heap.alloc(Unknown::loaded(self.origin.clone()));
        if context(eval).package().is_some() && record_call(&call, &self.origin, eval)? {
            return Ok(unknown);
        }
        call.forward_to(unknown, eval)
    }

    fn name_for_call_stack(&self, _: Value<'v>) -> String {
        self.kind.clone()
    }

    fn write_hash(&self, _: &mut starlark::collections::StarlarkHasher) -> Outcome<()> {
        Ok(())
    }
}
