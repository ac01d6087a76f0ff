//! What Bazel knows after loading, as plain data, and its text forms.

pub(crate) mod approximation;
mod assumption;
mod class;
mod dependencies;
mod filter;
mod package;
mod reach;
mod recorded;
mod renaming;
pub(crate) mod render;
mod rule;
mod unknown;
mod usage;
mod value;
mod visibility;

pub(crate) use assumption::{
    Assumption, Symbol, Use, Weight, gravest, marked_names, mentions_unknown,
};
pub(crate) use class::{Aspect, AttrSpec, AttrType, Implicit, Indirect, Origin, RuleClass, TYPES};
pub(crate) use dependencies::{Dependency, Via};
pub(crate) use filter::Filter;
pub use package::Package;
pub(crate) use package::{Declaration, Defaults, EnvironmentGroup, PackageGroup, Reads, Target};
pub(crate) use recorded::{
    Autoload, Base, Builtins, FlagKind, Global, Owner, QueryFlag, ShownAttribute,
    is_only_for_tests, takes_a_value,
};
pub(crate) use rule::{CallSite, Generator, MacroCall, Rule, SIZES, TIMEOUTS};
pub(crate) use unknown::Unknown;
pub(crate) use usage::{Shape, Usage};
pub(crate) use value::{AttrValue, Branches, Part};
pub(crate) use visibility::{Grant, PackageSpec};
