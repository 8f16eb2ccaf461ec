"""Choosing among the recorded answers."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from tfci.model.downloads import Answer, RequestKey

_EMPTY_SHA256 = hashlib.sha256().hexdigest()


class Playback:
    """A request that was made several times gets its answers in turn, and then the last again."""

    def __init__(self, answers: Iterable[Answer]) -> None:
        self._answers: defaultdict[RequestKey, list[Answer]] = defaultdict(list)
        self._turns: Counter[tuple[RequestKey, str]] = Counter()
        for each in answers:
            self.add(each)

    def add(self, answer: Answer) -> None:
        self._answers[answer.key].append(answer)

    def next_for(self, asked: Answer) -> Answer | None:
        known = self._answers.get(asked.key, [])
        # Another release of a client may word its Accept otherwise.
        fitting = [each for each in known if each.accept == asked.accept] or [
            each for each in known if _accepts(asked.accept, each)
        ]
        self._turns[turn := (asked.key, asked.accept)] += 1
        return fitting[: self._turns[turn]][-1] if fitting else self._from_the_whole_file(asked)

    def _from_the_whole_file(self, asked: Answer) -> Answer | None:
        """Which files uv asks for their heads or ranges depends on its timing."""
        known = self._answers.get(("GET", asked.url, ""), []) if asked.kind == "file" else []
        whole = next((each for each in known if each.is_whole_file), None)
        if whole is None or asked.method != "HEAD":
            return whole
        headers = {name: value for name, value in whole.headers.items() if name != "accept-ranges"}
        headers["content-length"] = str(whole.size)
        return replace(whole, method="HEAD", headers=headers, sha256=_EMPTY_SHA256, size=0)


def _accepts(accept: str, answer: Answer) -> bool:
    given = answer.headers.get("content-type", "").partition(";")[0].strip()
    listed = {each.partition(";")[0].strip() for each in (accept or "*/*").split(",")}
    # npm's short form of a page lacks what a client of the long one reads.
    is_abridged = "vnd.npm.install" in given and given not in listed
    return not is_abridged and (
        answer.status // 100 != 2
        or not listed.isdisjoint({given, re.sub("/.*", "/*", given), "*/*"})
    )
