"""Each command's arguments, in a function of its name."""
