"""Showing what a replay will do, and asking before anything foreign runs."""

import sys
from collections.abc import Callable, Collection
from contextlib import nullcontext
from pathlib import Path

from tfci.cli.console import Console
from tfci.cli.views import replays
from tfci.replay.adapt import PERMISSIONS, ReplayPlan
from tfci.replay.fit import MissingResource
from tfci.util.errors import ConsentRefused

_TTY = Path("/dev/tty")


class ConsentPrompt:
    """It is asked again once env files have made a Draft complete, and repeats nothing."""

    def __init__(self, console: Console, *, yes: bool, allowed: set[str], piped: bool) -> None:
        """`piped` says that standard input was the text to replay."""
        self._console = console
        self._agreed = yes or bool(allowed)
        self._allowed = set(allowed)
        self._has_terminal = sys.stderr.isatty() and (piped or sys.stdin.isatty())
        self._told: set[str] = set()
        self._shown = False
        self.on_new_lacks: Callable[[list[MissingResource]], object] = lambda lacks: None

    def __call__(self, *drafts: ReplayPlan) -> Collection[str]:
        """Several Drafts get one question."""
        is_foreign = any(draft.plan.is_foreign for draft in drafts)
        missing: dict[str, list[str]] = {}
        for name, reasons in (need for draft in drafts for need in draft.needs.items()):
            if name not in self._allowed:
                missing[name] = list(dict.fromkeys([*missing.get(name, ()), *reasons]))
        for draft in drafts:
            if is_foreign and (missing or not self._shown):
                replays.print_draft(self._console.err, draft)
            self.tell(draft)
        if not is_foreign:
            return PERMISSIONS
        self._shown = True
        if missing or not self._agreed:
            self._ask(missing)
        return self._allowed

    def tell(self, draft: ReplayPlan) -> None:
        dropped = draft.plan.replay.dropped if draft.plan.replay else ()
        news = [each for each in draft.lacks if self._is_news(each.text)]
        for lack in news:
            self._console.warning(f"this cannot match the original run: {lack.text}.")
        self.on_new_lacks(news)
        for what in filter(self._is_news, dropped):
            self._console.notice(f"dropped {what}.")

    def _is_news(self, text: str) -> bool:
        is_news = text not in self._told
        self._told.add(text)
        return is_news

    def _ask(self, missing: dict[str, list[str]]) -> None:
        reasons = "".join(f"\n  {name}: {'; '.join(why)}" for name, why in missing.items())
        asks = f". It asks for more than a plain container:{reasons}" if missing else ""
        flags = f"--allow {','.join(sorted({*missing, *self._allowed}))}" if missing else "--yes"
        hint = f"if you trust it, add {flags}."
        if "host" in missing:
            hint += " --set TFCI_DOCKER_ENABLE=1 tries it in Docker instead."
        if not self._has_terminal:
            raise ConsentRefused(f"this run was made elsewhere and needs your consent{asks}", hint)
        self._console.err.line()
        self._console.err.line((f"This run was made elsewhere{asks or '.'}", "bold"))
        self._console.err.write("Run it? [y/N] ")
        with nullcontext(sys.stdin.buffer) if sys.stdin.isatty() else _TTY.open("rb") as terminal:
            answer = terminal.readline().strip().lower()
        if answer not in (b"y", b"yes"):
            raise ConsentRefused("nothing was run", hint)
        self._agreed = True
        self._allowed |= missing.keys()
