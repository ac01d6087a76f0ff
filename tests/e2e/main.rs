//! Runs the `bzlgen` binary as users do.

mod ci;
mod combine;
mod sandbox;
mod wrapper;
