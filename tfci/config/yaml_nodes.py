"""Reading YAML strictly: values stay as typed, and each error has its line."""

from collections.abc import Collection
from pathlib import Path

import yaml
from msgspec import Struct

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
    def place(self) -> str:
        return f"{self.file}:{self.raw.start_mark.line + 1}"

    def error(self, message: str, hint: str) -> UsageError:
        return UsageError(f"{self.place}: {message}", hint)

    @property
    def is_list(self) -> bool:
        return isinstance(self.raw, yaml.SequenceNode)

    def text(self) -> str:
        if not isinstance(self.raw, yaml.ScalarNode):
            raise self.error(f"{self.what} must be text", "quote it if it starts with [ or {.")
        if not self.raw.value.strip() or "\0" in self.raw.value:
            raise self.error(f"{self.what} is empty or has a NUL", "give it a value or remove it.")
        try:
            # JSON writes an emoji as two escapes, which PyYAML leaves apart.
            return str(self.raw.value.encode("utf-16", "surrogatepass").decode("utf-16"))
        except UnicodeError:
            raise self.error(
                f"{self.what} has half of a character", "check its \\u escapes."
            ) from None

    def items(self) -> list["Node"]:
        if self.raw.value == "":
            return []
        if not self.is_list:
            raise self.error(f"{self.what} must be a list", "write [a, b], or one `- item` a line.")
        return [Node(self.file, f"an item of {self.what}", item) for item in self.raw.value]

    def texts(self) -> tuple[str, ...]:
        return tuple(item.text() for item in self.items())

    def mapping(
        self, allowed: Collection[str] | None = None, required: Collection[str] = ()
    ) -> "Keys":
        if self.raw.value != "" and not isinstance(self.raw, yaml.MappingNode):
            raise self.error(f"{self.what} must be a mapping", "write it as `key: value` lines.")
        found = Keys()
        for raw_key, value in self.raw.value:
            key = Node(self.file, "a key", raw_key)
            name = key.text()
            if name in found:
                raise key.error(f"duplicate key '{name}' in {self.what}", "keep one of the two.")
            if allowed is not None and name not in allowed:
                raise key.error(
                    f"unknown key '{name}' in {self.what}",
                    f"{did_you_mean(name, allowed)}The keys here are {', '.join(allowed)}.",
                )
            found[name] = Node(self.file, f"'{name}'", value)
        for name in required:
            if name not in found:
                raise self.error(f"{self.what} has no '{name}'", f"add `{name}:` to it.")
        return found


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
            raise _PastALimit(f"{line}: nested more than {MAX_DEPTH} deep", "seven are enough.")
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
        raise UsageError(f"{name} has an escape that is no character", "remove it.") from None
    return Node(name, "the file", root) if root else None


def _line_at(data: bytes, position: int) -> int:
    return data.count(b"\n", 0, position) + 1
