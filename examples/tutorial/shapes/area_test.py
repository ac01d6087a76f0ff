"""Stands for a slow test, which must run only on request."""

assert 2 * 3 == 6
