"""Bazel: recording its calls, and steering them in a replay."""
