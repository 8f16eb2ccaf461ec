"""Test results from the reports that steps write."""
