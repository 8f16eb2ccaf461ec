"""The user's side of a worker. It needs neither an engine nor Linux."""
