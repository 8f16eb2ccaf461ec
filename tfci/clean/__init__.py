"""The disk space that tfci takes, and `tfci clean`."""
