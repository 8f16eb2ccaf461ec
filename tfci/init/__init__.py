"""`tfci init`: a first configuration for a project, from what its files say."""
