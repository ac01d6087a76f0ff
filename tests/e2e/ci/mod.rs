//! `bzlgen ci`.
