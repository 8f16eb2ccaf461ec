"""Experiments that find why one run fails and another does not: `tfci why` and `tfci bisect`."""
