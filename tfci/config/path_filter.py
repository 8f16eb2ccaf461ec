"""A job's `paths`: which files it depends on."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from tfci.config.yaml_nodes import Node

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_PIECE = re.compile(r"\*\*/|\*+|\?|\[!?\w[\w-]*\]|.", re.DOTALL)
_MOST_STARS = 6  # each multiplies the time that a match can take


def read_paths(node: Node) -> tuple[str, ...]:
    for item in node.items():
        glob = item.text().removeprefix("!")
        if glob.startswith("/") or re.search(r"\{.*,.*\}|\\", glob) or not glob:
            raise item.error(
                f"'{item.text()}' is not a glob of paths",
                'write it from the root, with / and without braces, such as "src/**".',
            )
        if len(re.findall(r"\*+", glob)) > _MOST_STARS:
            raise item.error(f"'{glob}' has more than {_MOST_STARS} wildcards", "simplify it.")
        try:
            _pattern(glob, ".")
        except re.error as problem:
            raise item.error(f"'{glob}' has a {problem.msg}", "write it as in [a-z].") from None
    if all(glob.startswith("!") for glob in node.texts()):
        raise node.error(
            "'paths' matches no file", 'start with what counts, as in ["**", "!docs"].'
        )
    return node.texts()


def _pattern(glob: str, root: str) -> re.Pattern[str]:
    """A folder stands for all that is in it."""

    def translated(piece: str) -> str:
        if piece[0] == "[" and piece[1:]:
            return piece.replace("!", "^/")
        return _WILDCARDS.get(piece) or (".*" if piece[0] == "*" else re.escape(piece))

    whole = posixpath.normpath(posixpath.join(root, glob))
    start = posixpath.commonpath([posixpath.normpath(root), whole])  # its name is no glob
    rest = "".join(map(translated, _PIECE.findall(whole[len(start) :])))
    return re.compile(".*" if whole == "." else f"{re.escape(start)}{rest}(?:/.*)?", re.DOTALL)


def matching(globs: Sequence[str], root: str, paths: Iterable[str]) -> list[str]:
    """`root` and the paths are within the repository. The last glob that matches decides."""
    rules = [(_pattern(g.removeprefix("!"), root), g[0] != "!") for g in reversed(globs)]
    return [
        path
        for path in paths
        if next((counts for pattern, counts in rules if pattern.fullmatch(path)), False)
    ]
