//! What a Python test file does.
