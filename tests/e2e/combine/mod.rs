//! `bzlgen combine`.
