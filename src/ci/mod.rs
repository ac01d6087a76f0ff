//! CI builds declared once.
