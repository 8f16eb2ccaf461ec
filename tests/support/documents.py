"""Comparing a JSON document with one of an earlier release."""


def restricted_to(shape, value):
    """`value` without the keys that were added since `shape` was written."""
    if isinstance(shape, dict):
        return {key: restricted_to(shape[key], value[key]) for key in shape}
    if isinstance(shape, list):
        return [restricted_to(*pair) for pair in zip(shape, value, strict=True)]
    return value
