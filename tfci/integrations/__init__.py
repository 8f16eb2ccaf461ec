"""What tfci does for the tools that a job uses."""
