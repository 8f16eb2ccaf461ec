"""Replacing secrets with named references, and putting them back."""

import itertools
import os
import re
from collections.abc import Collection, Iterable, Mapping

from tfci.util.secrets import SHORTEST_RECOGNISED, is_secret, secrets_within
from tfci.util.stream_mask import StreamMask

_REFERENCE = re.compile(r"<secret:[^<>\s]*>")
# Text that only looks like a reference, such as a pull request's title, must not be refilled.
_LOOKALIKE, _ESCAPED = "<secret:", "<secret:>"
_AWAITS_ITS_VALUE = re.compile(r"-[^=]+|-.*(Bearer|Basic)")


def references_in(text: str) -> list[str]:
    return [found for found in _REFERENCE.findall(text) if found != _ESCAPED]


def without_references(text: str, keep: Collection[str] = ()) -> str:
    """Leaves out each word that holds a reference, with the option whose value it is."""
    if {*references_in(text)} <= {*keep}:
        return text
    kept: list[str] = []
    for word in text.split():
        if {*references_in(word)} <= {*keep}:
            kept.append(word)
        elif kept and not word.startswith("-") and _AWAITS_ITS_VALUE.fullmatch(kept[-1]):
            kept.pop()
    return " ".join(kept)


class Secrets:
    """The secret values known so far. Each has a reference such as `<secret:API_TOKEN>`."""

    def __init__(self) -> None:
        self.declared: set[str] = set()  # names that are secret whatever they look like
        self._references: dict[bytes, bytes] = {}
        self._values = {_ESCAPED: _LOOKALIKE}

    def add(self, name: str, value: str) -> None:
        from tfci.util.spellings import spellings  # most commands meet no secret

        for form, spelling in spellings(value):
            encoded = os.fsencode(spelling)
            if spelling.strip() and encoded not in self._references:
                reference = self._unused_reference(re.sub(r"\W", "_", name) + form)
                self._references[encoded] = reference.encode()
                self._values[reference] = spelling

    def adopt(self, reference: str, value: str) -> None:
        """Takes over another tfci's reference."""
        self._references[os.fsencode(value)] = reference.encode()
        self._values[reference] = value

    def _unused_reference(self, name: str) -> str:
        names = itertools.chain([name], (f"{name}#{n}" for n in itertools.count(2)))
        return next(ref for each in names if (ref := f"<secret:{each}>") not in self._values)

    def learn(self, variables: Iterable[tuple[str, str]]) -> None:
        """Adds the values whose names are declared or give them away."""
        for name, value in variables:
            if name in self.declared or is_secret(name, value):
                self.add(name, value)

    def learn_within(self, texts: Iterable[str]) -> None:
        for text in texts:
            for name, value in secrets_within(text):
                self.add(name, value)

    def withholding_all_but(self, given: Collection[str]) -> "Secrets":
        """A copy that masks as this does, but refills only the secrets within `given`."""
        copy = Secrets()
        copy._references = dict(self._references)
        for reference, value in self._values.items():
            copy._values.setdefault(reference, value if any(value in g for g in given) else "")
        return copy

    def refillable(self) -> set[str]:
        return {reference for reference, value in self._values.items() if value}

    def appear_in(self, data: bytes) -> bool:
        return any(value in data for value in self._references)

    def without_short_ones(self, *, in_xml: bool = False) -> "Secrets":
        """For names and structured files, which a secret such as `1` would wreck."""
        copy = Secrets()
        for value, reference in self._references.items():
            if len(value) >= SHORTEST_RECOGNISED:
                copy._references[value] = b"&lt;%b&gt;" % reference[1:-1] if in_xml else reference
        return copy

    def mask_again(self, text: str) -> str:
        """For a text that may have references already."""
        pieces = re.split(f"({_REFERENCE.pattern})", text)
        return "".join(
            each if number % 2 else self.mask(each) for number, each in enumerate(pieces)
        )

    def stream(self) -> StreamMask:
        return StreamMask(self._references)

    def mask(self, text: str) -> str:
        return os.fsdecode(self.stream().feed(os.fsencode(text), last=True))

    def refer(self, text: str) -> str:
        """Masks a value of a Plan, so that `refill` gives back exactly that value."""
        stream = StreamMask({**self._references, _LOOKALIKE.encode(): _ESCAPED.encode()})
        return os.fsdecode(stream.feed(os.fsencode(text), last=True))

    def refer_all(self, variables: Mapping[str, str]) -> dict[str, str]:
        return {name: self.refer(value) for name, value in variables.items()}

    def refill_all(self, variables: Mapping[str, str]) -> dict[str, str]:
        return {name: self.refill(value) for name, value in variables.items()}

    def refill(self, text: str) -> str:
        return _REFERENCE.sub(lambda match: self._values.get(match[0], match[0]), text)
