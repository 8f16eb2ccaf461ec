"""Sending a sandbox's downloads through the recording proxy."""

import os
import shlex
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from msgspec.structs import replace

from tfci.config import settings
from tfci.config.scripts import scripts_of
from tfci.downloads import clients
from tfci.downloads.authority import Authority
from tfci.downloads.blind_spots import blind_spots, names_a_cache
from tfci.downloads.bodies import Bodies
from tfci.downloads.proxy import Proxy
from tfci.downloads.server import USER, Server
from tfci.downloads.upstream import Upstream
from tfci.model.downloads import downloads_of, packages_of, repositories_of
from tfci.model.plan import Plan
from tfci.run.environment import step_variables
from tfci.sandbox.base import Sandbox
from tfci.session import Session
from tfci.store.recorder import Recorder
from tfci.worktree import Worktree

_BAZEL = "Bazel downloads on its own, and checks only what has a hash"


@contextmanager
def recording(
    plan: Plan, run: Recorder, sandbox: Sandbox, session: Session, worktree: Worktree
) -> Iterator[Callable[[], None]]:
    """Yields what puts the downloads into the record. The proxy then goes on, for a shell."""
    given, code = _given(plan, sandbox, session, worktree), _code(plan, worktree)
    ignored = run.record.extras.ignored if run.record.extras else ()
    with proxied(plan, sandbox, session, worktree, run.folder.downloads) as take_proxy:

        def finish() -> None:
            assert plan.recording
            ledger = take_proxy().ledger
            answers = ledger.close()
            notes = [*blind_spots(code, given, ignored), *ledger.notes]
            notes += [f"{each.url}: {each.omitted}" for each in answers if each.omitted][:20]
            notes += [_BAZEL] * bool(run.record.bazel_calls)
            run.update(
                recording=replace(plan.recording, answers=answers),
                downloads=downloads_of(answers),
                packages=packages_of(answers),
                repositories=repositories_of(answers),
                unrecorded_downloads=tuple(map(run.secrets.without_short_ones().mask_again, notes)),
                unrecorded_requests=tuple(ledger.misses.values()),
            )
            for each in [each for each in answers if each.error][:5]:
                run.reporter.notice(f"a download failed: {each.url}: {each.error}.")

        yield finish


@contextmanager
def proxied(
    plan: Plan, sandbox: Sandbox, session: Session, worktree: Worktree, own: Path | None = None
) -> Iterator[Callable[[], Proxy]]:
    """`own` is the run's folder of downloads. What it yields swaps the proxy for a new one."""
    assert plan.recording
    asked, given = plan.recording, _given(plan, sandbox, session, worktree)
    may_cache = not names_a_cache(_code(plan, worktree))
    roots = _roots(plan, session, worktree)
    timeout = settings.DOWNLOAD_TIMEOUT.seconds(given) or None
    authority, password = Authority(), os.urandom(16).hex()
    session.secrets.add("TFCI_PROXY", password)
    with ExitStack() as stack:
        network = stack.enter_context(sandbox.network())
        upstream = stack.enter_context(closing(Upstream(network.connect, given, roots, timeout)))
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=sandbox.slot.folder)))

        def new_proxy(folder: Path) -> Proxy:
            bodies = Bodies(session.cache.downloads, folder, worktree.downloads)
            allowed = {"may_upload": plan.replay is None, "may_cache": may_cache}
            allowed["reuses_git_logins"] = bool(plan.replay and plan.replay.reuses_git_logins)
            return Proxy(asked, upstream, bodies, session.secrets, **allowed)

        def take_proxy() -> Proxy:
            server.responder = new_proxy(scratch)
            return first

        first = new_proxy(own or scratch)
        server = stack.enter_context(closing(Server(network.listener, password, authority, first)))
        folder = sandbox.slot.scratch / "downloads"
        folder.mkdir()
        clients.write_roots(folder / "roots.pem", roots, first=authority.certificate)
        url = f"http://{USER}:{password}@127.0.0.1:{network.listener.getsockname()[1]}"
        sandbox.overrides = clients.set_up(folder, url, given, may_cache=may_cache)
        _write_undoing(sandbox.slot.unproxied, sandbox.overrides, given)
        yield take_proxy


def _given(plan: Plan, sandbox: Sandbox, session: Session, worktree: Worktree) -> dict[str, str]:
    return step_variables(plan, plan.steps[0], sandbox, session, worktree)


def _code(plan: Plan, worktree: Worktree) -> str:
    root = worktree.project.root
    return "\n".join(t for s in plan.steps for t in (s.run, *scripts_of(s, root).values()))


def _roots(plan: Plan, session: Session, worktree: Worktree) -> list[Path]:
    root = worktree.project.root
    named = clients.named_roots(session.secrets.refill_all(plan.passed_env | plan.variables), root)
    if plan.is_foreign:  # it must not get to read other files of this machine
        named = [path for path in named if path.is_relative_to(worktree.top.resolve())]
    own = clients.named_roots(session.caller, Path.cwd())
    return list(dict.fromkeys((*named, *own, *clients.system_roots())))


def _write_undoing(path: Path, overrides: Mapping[str, str], given: Mapping[str, str]) -> None:
    lines = (
        f"export {name}={shlex.quote(given[name])}\n" if name in given else f"unset {name}\n"
        for name in overrides
    )
    path.write_bytes(os.fsencode("".join(lines)))
