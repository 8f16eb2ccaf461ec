"""Strategies that damage a real document or file, and leave the rest of it valid."""

import copy

from hypothesis import strategies as st

AWKWARD_TEXTS = [
    *("", " ", ".", "..", "/", "-x", "--output=x", "a\nb", "\0", "\ud800", "\udc80", "\u202e", "é"),
    *(
        "\x1b]0;x\x07",
        "\n::error::x",
        "\r::error::x",
        "##[error]x",
        "##vso[x]",
        "[red]x[/]",
        "$(x)",
    ),
    *("x" * 300, "9999-12-31", "0001-01-01T00:00:00+23:00", "<secret:A>", "{0}", "%s", "\\"),
]
TEXTS = st.sampled_from(AWKWARD_TEXTS) | st.text(max_size=8)
NUMBERS = st.sampled_from([0, -1, 2**63, -(2**70), 10**400, 0.5, 1e29, 1e300, float("nan")])
ANYTHING = st.recursive(
    st.none() | st.booleans() | NUMBERS | TEXTS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXTS, inner, max_size=2),
    max_leaves=3,
)


def _places(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    is_a_table = isinstance(value, list) or any(key.isupper() for key in keys)
    for key in list(keys)[: 1 if is_a_table else None]:
        yield value, key
        yield from _places(value[key])


@st.composite
def damaged(draw, document):
    """Mostly with values of the right type, which get further."""
    document = copy.deepcopy(document)
    for _ in range(draw(st.integers(1, 3))):
        places = list(_places(document))
        if not places:
            break
        parent, key = places[draw(st.randoms(use_true_random=False)).randrange(len(places))]
        kind = draw(st.sampled_from(["like"] * 6 + ["any", "gone"]))
        if kind == "gone":
            del parent[key]
        elif kind == "any" or isinstance(parent[key], (dict, list, bool)):
            parent[key] = draw(ANYTHING)
        else:
            parent[key] = draw(NUMBERS if isinstance(parent[key], (int, float)) else TEXTS)
    return document


@st.composite
def spliced(draw, data, pieces=()):
    """The bytes with a few stretches replaced."""
    new = st.binary(max_size=4) | st.sampled_from([b"\xff" * 4, *pieces])
    for _ in range(draw(st.integers(1, 3))):
        start, piece = draw(st.randoms(use_true_random=False)).randint(0, len(data)), draw(new)
        data = data[:start] + piece + data[start + draw(st.sampled_from([0, len(piece), 50])) :]
    return data
