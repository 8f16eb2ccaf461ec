"""Matrices, their staged runs, and verifying and publishing them."""
