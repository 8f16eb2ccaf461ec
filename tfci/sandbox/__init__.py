"""Where steps run: a Docker container or the host."""
