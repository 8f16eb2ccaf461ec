"""Making a plan, and running it."""
