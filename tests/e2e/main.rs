//! Runs the `bzlgen` binary as users do.

mod audit;
mod ci;
mod combine;
mod macros;
mod repositories;
mod sandbox;
mod wrapper;
