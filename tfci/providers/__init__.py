"""CI services: writing their workflows, and fetching their runs."""

# A run elsewhere has no summary to write, and so loads no provider.
SUMMARY_VARIABLES = frozenset({"GITHUB_STEP_SUMMARY"})
