"""Reading what users have of a run, replaying it, and comparing runs."""
