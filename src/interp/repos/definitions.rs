//! What `repository_rule`, `module_extension` and `tag_class` return.

use std::sync::{Arc, OnceLock};

use starlark::collections::StarlarkHasher;

use super::declare_repository;
use crate::base::label::Label;
use crate::interp::assumed::assume;
use crate::interp::rules::Signature;
use crate::interp::values::Call;
use crate::interp::values::prelude::*;
use crate::model::Assumption;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sort {
    Rule,
    Extension,
    TagClass,
}

pub(crate) struct Schema {
    pub(super) sort: Sort,
    pub(super) signature: Signature,
    /// An extension's tag classes, by name.
    pub(super) tag_classes: Vec<(String, Arc<Schema>)>,
    /// The variables that the result depends on.
    pub(super) environ: Vec<String>,
    pub(super) is_local: bool,
    /// The file and the name of the first global that the definition was assigned to.
    home: OnceLock<(Label, String)>,
}

#[derive(Trace, Freeze, Coerce, ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
#[repr(C)]
pub(crate) struct DefinitionGen<V: ValueLifetimeless> {
    pub(super) implementation: V,
    #[trace(static)]
    #[freeze(identity)]
    pub(super) schema: Arc<Schema>,
}

starlark_complex_value!(pub(crate) Definition);
shown_as!(DefinitionGen<V> where V, "<definition>");

pub(crate) fn define<'v>(call: &Call<'v, '_>) -> Outcome<Value<'v>> {
    let (sort, first) = match call.function {
        "repository_rule" => (Sort::Rule, "implementation"),
        "module_extension" => (Sort::Extension, "implementation"),
        _ => (Sort::TagClass, "attrs"),
    };
    let mut first = call.named(first)?;
    first.given = first.given.or(call.positional()?.first().copied());
    let mut tag_classes = Vec::new();
    for (name, class) in call.named("tag_classes")?.entries()? {
        tag_classes
            .extend(Definition::from_value(class).map(|it| (name.to_str(), it.schema.clone())));
    }
    let schema = Schema {
        sort,
        signature: Signature::of(if sort == Sort::TagClass {
            first
        } else {
            call.named("attrs")?
        })?,
        tag_classes,
        environ: call.named("environ")?.strings()?,
        is_local: call.named("local")?.value().to_bool(),
        home: OnceLock::new(),
    };
    Ok(call.heap.alloc(Definition {
        implementation: first.value(),
        schema: Arc::new(schema),
    }))
}

impl Definition<'_> {
    pub(crate) fn type_name(&self) -> &'static str {
        match self.schema.sort {
            Sort::Rule => "repository_rule",
            Sort::Extension => "ModuleExtension",
            Sort::TagClass => "tag_class",
        }
    }

    /// Each Bazel prints these in its own way, so the text is a guess.
    pub(crate) fn guessed_text(&self) -> String {
        assume(&Assumption::AnalysisValue(
            format!("{}()", self.type_name()).into(),
        ));
        format!("<{}>", self.type_name().to_lowercase())
    }
}

#[starlark_value(type = "definition")]
impl<'v, V: ValueLike<'v>> StarlarkValue<'v> for DefinitionGen<V>
where
    Self: ProvidesStaticType<'v>,
{
    fn invoke(
        &self,
        me: Value<'v>,
        arguments: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> Outcome<Value<'v>> {
        let Some((file, name)) = self
            .schema
            .home
            .get()
            .filter(|_| self.schema.sort == Sort::Rule)
        else {
            bail!("only a repository rule that is assigned to a global can be called");
        };
        declare_repository(&Call::new(name, me, arguments, eval), file, eval)
    }

    fn export_as(&self, name: &str, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<()> {
        self.schema
            .home
            .get_or_init(|| (context(eval).source.label.clone(), name.to_owned()));
        Ok(())
    }

    fn name_for_call_stack(&self, _: Value<'v>) -> String {
        self.schema
            .home
            .get()
            .map_or("repository rule", |(_, name)| name)
            .to_owned()
    }

    fn write_hash(&self, _: &mut StarlarkHasher) -> Outcome<()> {
        Ok(())
    }
}
