//! Linux and macOS.

pub(super) mod files;
pub(super) mod places;
pub(super) mod process;
pub(super) mod supervisor;
