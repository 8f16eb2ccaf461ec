"""What the proxy has seen during a run. Its threads share it."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from msgspec.structs import replace

from tfci.downloads import git_http
from tfci.downloads.bodies import Bodies
from tfci.model.downloads import Answer, Miss, RequestKey

MAX_ANSWERS = 50_000
_MOST_NOTES = 50
_LAST_WAIT_SECONDS = 2


class Closed(Exception):
    """The run has ended."""


class Ledger:
    def __init__(self, bodies: Bodies) -> None:
        self.notes: dict[str, None] = {}
        self.misses: dict[RequestKey, Miss] = {}
        self.is_closed = False
        self._bodies = bodies
        self._answers: list[Answer | None] = []  # in the order of their requests
        self._urls: set[str] = set()
        self._git: dict[RequestKey, git_http.GitRequest] = {}
        self._open = self._keeping = 0
        self._changed = threading.Condition()

    def note(self, text: str) -> None:
        if len(self.notes) < _MOST_NOTES:
            self.notes[text] = None

    def miss(self, asked: Answer, reason: str, *, failed: bool, is_upload: bool = False) -> None:
        if len(self.misses) < MAX_ANSWERS:
            miss = Miss(url=asked.url, reason=reason, failed=failed, is_upload=is_upload)
            self.misses[asked.key] = miss

    def has_seen(self, url: str) -> bool:
        return url in self._urls

    @contextmanager
    def entry(self, asked: Answer, git: git_http.GitRequest | None) -> Iterator[int]:
        """Yields the number for `put`."""
        with self._changed:
            self._open += 1
            number = len(self._answers)
            if number < MAX_ANSWERS:
                self._answers.append(None)
                self._urls.add(asked.url)
                self._git |= {asked.key: git} if git else {}
            else:
                self.note(
                    f"there were more than {MAX_ANSWERS:,} requests, and the rest is left out"
                )
        try:
            yield number
        finally:
            with self._changed:
                self._open -= 1
                self._changed.notify_all()

    def put(self, number: int, answer: Answer | None) -> None:
        if number < MAX_ANSWERS:
            self._answers[number] = answer

    @contextmanager
    def keeping(self) -> Iterator[None]:
        """For storing a whole body, which `close` waits for. Raises Closed."""
        with self._changed:
            if self.is_closed:
                raise Closed
            self._keeping += 1
        try:
            yield
        finally:
            with self._changed:
                self._keeping -= 1
                self._changed.notify_all()

    def close(self) -> tuple[Answer, ...]:
        with self._changed:
            self._changed.wait_for(lambda: not self._open, _LAST_WAIT_SECONDS)
            self.is_closed = True
            self._changed.wait_for(lambda: not self._keeping)
            answers = [each for each in self._answers if each]
        answers = self._with_tips(_without_repeats(_without_challenges(answers)))
        self._bodies.carry(answers)
        return tuple(answers)

    def _with_tips(self, answers: list[Answer]) -> list[Answer]:
        wanted: defaultdict[str, set[str]] = defaultdict(set)
        listed: defaultdict[str, set[str]] = defaultdict(set)
        heads, refs = {}, {}
        of_git = {n: (a, self._git[a.key]) for n, a in enumerate(answers) if a.key in self._git}
        for number, (answer, request) in of_git.items():
            wanted[request.repository].update(request.wants)
            if answer.kind == "refs" and answer.status == HTTPStatus.OK:
                body = self._bodies.read(answer)
                refs[number] = git_http.refs_in(body)
                listed[request.repository].update(*refs[number].values())
                if body.startswith(b"ref: "):
                    heads[request.repository] = body[5:].strip().decode(errors="replace")
        for number, (answer, request) in of_git.items():
            at = request.repository
            tips = git_http.tips(refs.get(number, {}), wanted[at], heads.get(at, ""))
            if request.wants_only_commits and answer.sha256 and not answer.error:
                tips |= {each: each for each in request.wants[:1] if each not in listed[at]}
            answers[number] = replace(answer, tips=tips)
        return answers


def _without_challenges(answers: list[Answer]) -> list[Answer]:
    """A client that has no login in a replay would stop at the request for one."""
    met = {each.key for each in answers if each.private and each.status != HTTPStatus.UNAUTHORIZED}
    return [a for a in answers if a.status != HTTPStatus.UNAUTHORIZED or a.key not in met]


def _without_repeats(answers: list[Answer]) -> list[Answer]:
    """Of a request that always got the same, one answer will do."""
    outcomes: defaultdict[tuple[RequestKey, str], set[object]] = defaultdict(set)
    for each in answers:
        outcomes[each.key, each.accept].add(
            (each.status, each.sha256, each.headers.get("location"))
        )
    first = {(each.key, each.accept): each for each in reversed(answers)}
    return [
        each
        for each in answers
        if len(outcomes[each.key, each.accept]) > 1 or first[each.key, each.accept] is each
    ]
