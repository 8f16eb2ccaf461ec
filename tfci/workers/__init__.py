"""Running on another machine: `near` is the user's side, and `far` the worker's."""
