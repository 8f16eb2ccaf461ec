"""What git says about the code that a run builds."""
