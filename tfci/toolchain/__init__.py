"""Pinned toolchains: the lock, and installing from it."""
