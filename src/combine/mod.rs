//! Combining Python tests into one file.
