"""The static site that shows records. docs/reference/dashboard.md describes it."""
