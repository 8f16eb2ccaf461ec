"""Verifying releases, and publishing them."""
