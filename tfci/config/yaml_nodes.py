"""Reading YAML strictly: values stay as typed, and each error has its line."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

import yaml
from msgspec import Struct

from tfci.config.keys import Section
from tfci.util.errors import UsageError, did_you_mean

MAX_FILE_MB = 1
MAX_DEPTH = 50
MAX_EXPANDED_MB = 16
_BYTES_A_NODE = 16
_NO_BREAK_SPACE = "\xa0".encode()  # looks like a space, and comes with text from web pages


class Node(Struct, frozen=True):
    file: str
    what: str  # how messages name it
    raw: yaml.Node

    @property
    def line(self) -> int:
        return int(self.raw.start_mark.line) + 1

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"

    def error(self, message: str, hint: str) -> UsageError:
        return UsageError(f"{self.place}: {message}", hint)

    @property
    def is_list(self) -> bool:
        return isinstance(self.raw, yaml.SequenceNode)

    def text(self, *, may_be_empty: bool = False) -> str:
        if not isinstance(self.raw, yaml.ScalarNode):
            raise self.error(f"{self.what} must be text", "quote it if it starts with [ or {.")
        if not (may_be_empty or self.raw.value.strip()) or "\0" in self.raw.value:
            raise self.error(f"{self.what} is empty or has a NUL", "give it a value or remove it.")
        try:
            # JSON writes an emoji as two escapes, which PyYAML leaves apart.
            return str(self.raw.value.encode("utf-16", "surrogatepass").decode("utf-16"))
        except UnicodeError:
            raise self.error(
                f"{self.what} has half of a Unicode surrogate pair", "check its \\u escapes."
            ) from None

    def items(self) -> list["Node"]:
        if self.raw.value == "":
            return []
        if not self.is_list:
            raise self.error(f"{self.what} must be a list", "write [a, b], or one `- item` a line.")
        return [Node(self.file, f"an item of {self.what}", item) for item in self.raw.value]

    def texts(self) -> tuple[str, ...]:
        return tuple(item.text() for item in self.items())

    def mapping(self, allowed: Collection[str] | None = None) -> "Keys":
        found = Keys()
        for name, key, value in self._entries():
            if allowed is not None and name not in allowed:
                raise self._unknown(key, allowed)
            found.setdefault(name, value)
        return found

    def section(self, section: Section, ignored: str | None = None) -> "Keys":
        """`ignored` is a pattern for keys that may be there too."""
        for name, key, _ in self._entries():
            if name not in section.keys and not (ignored and re.match(ignored, name)):
                raise self._unknown(key, section.keys, section.hint_for(name))
        found = self.mapping()
        for name in (name for name, key in section.keys.items() if key.required):
            if name not in found:
                raise self.error(f"{self.what} has no '{name}'", f"add `{name}:` to it.")
        return found

    def _unknown(
        self, key: "Node", allowed: Collection[str], hint: str | None = None
    ) -> UsageError:
        guess = f"{hint} " if hint else did_you_mean(key.text(), allowed)
        return key.error(
            f"unknown key '{key.text()}' in {self.what}",
            f"{guess}The keys here are {', '.join(allowed)}.",
        )

    def _entries(self) -> Iterator[tuple[str, "Node", "Node"]]:
        """Each name, key and value. Its own come first, and then those that `<<` merges in."""
        waiting = [self]
        while waiting:
            node, names = waiting.pop(), set()
            if node.raw.value != "" and not isinstance(node.raw, yaml.MappingNode):
                raise node.error(
                    f"{node.what} must be a mapping", "write it as `key: value` lines."
                )
            for raw_key, raw_value in node.raw.value:
                key = Node(self.file, "a key", raw_key)
                name = key.text()
                value = Node(self.file, f"'{name}'", raw_value)
                if name in names:
                    raise key.error(
                        f"duplicate key '{name}' in {self.what}", "keep one of the two."
                    )
                names.add(name)
                if name == "<<" and raw_key.style is None:
                    waiting += reversed(value.items()) if value.is_list else [value]
                else:
                    yield name, key, value


class Keys(dict[str, Node]):
    """A key that is left out reads as an empty list or mapping."""

    def __missing__(self, key: str) -> Node:
        return Node("", key, yaml.ScalarNode("", ""))

    def text(self, key: str, default: str) -> str:
        return self[key].text() if key in self else default

    def flag(self, key: str, default: bool) -> bool:
        text = self.text(key, str(default)).lower()
        if text not in ("true", "false"):
            raise self[key].error(f"'{key}' is '{text}'", "give true or false.")
        return text == "true"


class _PastALimit(Exception):
    """With the line and the message, and the hint."""


class _Loader(yaml.BaseLoader):
    _depth = 0

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._sizes: dict[int, int] = {}  # by each node's id, with its aliases written out

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        line = event.start_mark.line + 1
        if self._depth >= MAX_DEPTH:
            raise _PastALimit(
                f"{line}: nested more than {MAX_DEPTH} deep",
                "flatten it: no key of tfci needs more than seven levels.",
            )
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        if not isinstance(event, yaml.AliasEvent):
            self._sizes[id(node)] = _BYTES_A_NODE + self._size_within(node)
        elif id(node) not in self._sizes:
            raise _PastALimit(f"{line}: this alias is within its own anchor", "remove it.")
        if self._sizes[id(node)] > MAX_EXPANDED_MB << 20:
            message = f"{line}: its aliases make it more than {MAX_EXPANDED_MB} MB"
            raise _PastALimit(message, "use fewer aliases of aliases.")
        return node

    def _size_within(self, node: yaml.Node) -> int:
        if isinstance(node, yaml.ScalarNode):
            return len(node.value)
        is_mapping = isinstance(node, yaml.MappingNode)
        children = (each for pair in node.value for each in pair) if is_mapping else node.value
        return sum(self._sizes[id(each)] for each in children)


def load(path: Path, name: str) -> Node | None:
    """The document in a file, or None if it has only comments."""
    if path.stat().st_size > MAX_FILE_MB << 20:
        raise UsageError(f"{name} is over {MAX_FILE_MB} MB", "move long commands into scripts.")
    data = path.read_bytes()
    try:
        root = yaml.compose(data, Loader=_Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        context = ""
        if error.context and error.context_mark:
            context = f" ({error.context} from line {error.context_mark.line + 1})"
        hint = "indent with spaces, close each bracket and quote, and quote a value that has `: `."
        if _NO_BREAK_SPACE in data:
            culprit = _line_at(data, data.index(_NO_BREAK_SPACE))
            hint = f"line {culprit} has a no-break space: type a plain one."
        raise UsageError(f"{name}:{line}: invalid YAML: {error.problem}{context}", hint) from None
    except yaml.reader.ReaderError as error:
        line = _line_at(data, error.position)
        raise UsageError(
            f"{name}:{line}: unreadable character ({error.reason})", "save the file as UTF-8 text."
        ) from None
    except _PastALimit as limit:
        raise UsageError(f"{name}:{limit.args[0]}", limit.args[1]) from None
    except (ValueError, OverflowError):  # from an escape such as "\UFFFFFFFF"
        raise UsageError(
            f"{name} has an escape that is not a Unicode character", "remove it."
        ) from None
    return Node(name, "the file", root) if root else None


def _line_at(data: bytes, position: int) -> int:
    return data.count(b"\n", 0, position) + 1
