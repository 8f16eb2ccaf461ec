"""Reading a CI service's YAML at a commit, without checking that out."""

from typing import Any

import yaml
from msgspec import Struct

from tfci.source.git import Repository

MAX_FILE_KB = 1000
Yaml = dict[str, Any]


class Reference(list[str]):
    """GitLab's `!reference [job, key]`."""


class _Loader(yaml.SafeLoader):
    """Numbers and truth values stay as they were written, since 3.10 is not 3.1."""

    yaml_implicit_resolvers = {
        first: [each for each in resolvers if each[0].endswith((":merge", ":null"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


def _reference(loader: _Loader, node: Any) -> Reference:
    return Reference(loader.construct_sequence(node))


_Loader.add_constructor("!reference", _reference)


class CommitFiles(Struct, frozen=True):
    repository: Repository
    commit: str

    def names(self, folder: str = ".") -> list[str]:
        ask = ("ls-tree", "-r", "-z", "--name-only", self.commit, "--", folder)
        return self.repository.git(*ask, check=False).split("\0")[:-1]

    def text(self, path: str) -> str:
        """Empty if it is missing or too big."""
        name = f"{self.commit}:{path}"
        size = self.repository.git("cat-file", "-s", name, check=False).strip()
        is_small = size.isdecimal() and int(size) <= MAX_FILE_KB * 1000
        return self.repository.git("cat-file", "blob", name, check=False) if is_small else ""

    def document(self, path: str) -> Yaml:
        """The last in the file. Empty if that is no mapping."""
        try:
            return mapping([None, *yaml.load_all(self.text(path), _Loader)][-1])
        except (yaml.YAMLError, ValueError, RecursionError):
            return {}


def mapping(value: object) -> Yaml:
    return {k: v for k, v in value.items() if isinstance(k, str)} if isinstance(value, dict) else {}


def listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def text(value: object) -> str:
    return value.replace("\0", "") if isinstance(value, str) else ""
