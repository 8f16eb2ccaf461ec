"""TensorFlow's ci/official: running its scripts, and reading its logs."""
