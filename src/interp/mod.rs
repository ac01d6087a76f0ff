//! Runs Starlark as Bazel's loading phase does, and returns `model` types. This is the only user of
//! starlark-rust (the `starlark` crate).

#![expect(
    unsafe_code,
    reason = "the crate's derives implement its unsafe traits"
)]

mod absent;
mod ahead;
mod assumed;
mod autoload;
mod blame;
mod builtins;
mod calls;
mod constants;
mod context;
mod control;
mod coverage;
mod data;
mod dialect;
mod errors;
mod index;
mod interpreter;
mod labels;
mod loads;
mod reliance;
mod repos;
mod rules;
mod scl;
mod survey;
mod testing;
mod text;
mod values;

pub(crate) use calls::{Called, warm_up};
pub(crate) use control::Control;
pub(crate) use coverage::Coverage;
pub(crate) use data::Data;
pub(crate) use dialect::{CallStatement, LoadedSymbol, call_statements, literals, outline};
pub(crate) use index::{Form, Statement, Step, local_binding, statements};
pub(crate) use interpreter::{Interpreter, LoadOptions, Purpose};
pub(crate) use labels::read_label;
pub(crate) use repos::{open, open_detached, open_tree};
pub(crate) use survey::{Constant, Findings, Survey};
pub(crate) use testing::{CaseRun, Failure, Snapshot};
