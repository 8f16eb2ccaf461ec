"""Records, logs and artifacts on disk."""
