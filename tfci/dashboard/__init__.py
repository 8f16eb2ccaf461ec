"""The static site that shows records. docs/dashboard.md describes it."""
