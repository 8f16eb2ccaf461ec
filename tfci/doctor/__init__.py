"""`tfci doctor`: what this machine and this project lack, and how to fix it."""
