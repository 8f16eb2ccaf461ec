"""Plans, records and recipes, as frozen data."""
