"""One module a command, each with `execute(invocation)`, which returns the exit code."""
