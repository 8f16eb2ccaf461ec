"""The worker's side: `tfci worker`, which lives only as long as a connection or a run."""
