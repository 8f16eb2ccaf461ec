"""One module a command, with its `Options` and an `execute` that returns the exit code."""
