"""Lists as users type them."""


def split_list(text: str) -> list[str]:
    """At commas and white space, as TensorFlow splits TFCI."""
    return text.replace(",", " ").split()
