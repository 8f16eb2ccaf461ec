"""Files, time, signals, JSON and masking, which every layer shares."""
