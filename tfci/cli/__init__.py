"""Arguments and output: the only code that prints or exits."""
