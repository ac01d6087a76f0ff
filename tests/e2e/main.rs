//! Runs the `bzlgen` binary as users do.

mod ci;
mod combine;
mod macros;
mod sandbox;
mod wrapper;
