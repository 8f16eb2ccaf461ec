"""The proxy that records what steps download, and gives a replay the same."""
