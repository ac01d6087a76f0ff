//! Rules, macros and the package that their calls build.

mod android;
mod arguments;
mod attr;
mod builder;
mod convert;
mod declare;
mod defaults;
mod definitions;
mod equivalent;
mod existing;
mod finish;
mod implicit;
mod indirect;
mod initializer;
mod native;
mod outputs;
mod reflect;
mod rule;
mod selects;
mod stubbed;
mod symbolic;
mod unexpanded;
mod wrappers;

pub(super) use arguments::Signature;
pub(super) use attr::attr_functions;
pub(super) use builder::PackageBuilder;
pub(super) use definitions::check_definition;
pub(super) use equivalent::equivalent_rule;
pub(super) use existing::{Repositories, RuleView};
pub(super) use implicit::brought_by;
pub(super) use indirect::indirect_of;
pub(super) use native::{BUILD_ONLY, NATIVE_FUNCTIONS, visibility};
pub(super) use rule::{analysis_test, materializer_rule, native_rule, rule};
pub(super) use stubbed::unexpanded_rule;
pub(super) use symbolic::{run_finalizers, symbolic_macro};
pub(super) use unexpanded::declare_unexpanded;
