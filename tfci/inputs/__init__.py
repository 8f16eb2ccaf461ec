"""The kinds of input that a run depends on, one module for each."""
