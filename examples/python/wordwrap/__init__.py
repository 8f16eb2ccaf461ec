"""Breaking text into lines."""


def wrap(text: str, width: int) -> list[str]:
    """A word that is longer than `width` gets a line of its own."""
    lines: list[str] = []
    for word in text.split():
        if lines and len(lines[-1]) + 1 + len(word) <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines
