"""Running steps in a container."""
