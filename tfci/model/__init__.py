"""Plans, records, errors and masking, and the file helpers that every layer shares."""
