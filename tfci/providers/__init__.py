"""CI services: writing their workflows, and fetching their runs."""
