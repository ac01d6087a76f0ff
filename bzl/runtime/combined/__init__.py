"""The run-time half of a safe-style combined test.

`bzlgen combine` joins these files into one, so they share a namespace, need only the standard
library of Python 3.8, and write each import on one line.
"""
