"""`tfci worker serve`: answering one connection on standard input and output, until it ends."""

import io
import os
import select
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from tfci.sandbox.machine import usable_gpus
from tfci.store import bundle
from tfci.util import files
from tfci.util.errors import TfciError, UsageError
from tfci.util.folders import Cache
from tfci.util.masking import Secrets
from tfci.workers import messages
from tfci.workers.far.events import EventWriter
from tfci.workers.far.execute import Chores, WorkerSession
from tfci.workers.far.inbox import Inbox
from tfci.workers.far.launcher import Launcher
from tfci.workers.far.tasks import Task, failure_of
from tfci.workers.far.watch import Watch
from tfci.workers.frames import CHUNK, FrameReader, frame
from tfci.workers.messages import Follow, Progress, Reply, Request
from tfci.workers.version import own_installation, own_version

_QUICKEST_SECONDS, _SLOWEST_SECONDS = 0.005, 0.2


class Agent:
    def __init__(self, chores: Chores) -> None:
        self._chores, self._cache, self._watch = chores, Cache.of_user(), Watch()
        self._inbox, self._launcher = Inbox(self._cache), Launcher(self._watch, chores)
        self._writing = threading.Lock()
        self._followed: dict[int, Follow] = {}

    def serve(self) -> None:
        os.chdir("/")
        for folder in own_installation(self._cache):
            with suppress(OSError):  # a full disk must not keep `tfci clean` out
                files.hold(folder)
        self._write(b"\n" + messages.GREETING + own_version().encode() + b"\n")
        threading.Thread(target=self._beat, daemon=True).start()
        frames, last_news = FrameReader(), time.monotonic()
        try:
            while True:
                pause = (time.monotonic() - last_news) / 50
                pause = min(max(pause, _QUICKEST_SECONDS), _SLOWEST_SECONDS)
                if select.select([0], [], [], pause if self._followed else None)[0]:
                    if not (data := os.read(0, CHUNK)):
                        return
                    last_news = time.monotonic()
                    for header, payload in frames.feed(data):
                        self._answer(msgspec.convert(header, Request), payload)
                for number, request in list(self._followed.items()):
                    self._answer_if_news(number, request)
        finally:
            self._launcher.close()

    def _write(self, data: bytes) -> None:
        with self._writing:
            while data:
                data = data[os.write(1, data) :]

    def _beat(self) -> None:
        with suppress(BrokenPipeError):
            while True:
                time.sleep(messages.HEARTBEAT_SECONDS)
                if held := self._launcher.held:
                    held.keep()
                self._write(frame(Reply(0)))

    def _answer(self, request: Request, payload: bytes) -> None:
        if isinstance(request.body, Follow):
            self._followed[request.number] = request.body
            return
        try:
            reply = Reply(request.number, self._value(request, payload))
        except (TfciError, OSError) as raised:
            reply = Reply(request.number, failure=failure_of(raised))
        self._write(frame(reply))

    def _value(self, request: Request, payload: bytes) -> object:
        match request.body:
            case messages.Describe():
                return _hardware()
            case messages.Offer() as offer:
                return self._inbox.lacking(offer)
            case messages.OfferObjects(project, ids):
                return self._inbox.of(project).missing_objects(ids)
            case messages.Write() as write:
                self._inbox.write(write, payload)
            case messages.NoteSource(project, source, tips):
                self._inbox.of(project).note_source(source, tips)
            case messages.Submit() as submit:
                return self._launcher.submit(submit)
            case messages.Collect(task, without):
                self._send_bundle(request.number, Task.named(task), without)
            case messages.Cancel(task):
                self._launcher.cancel(Task.named(task))
            case messages.Clean() as clean:
                reporter = EventWriter(Path(os.devnull), secrets := Secrets())
                return self._chores(clean, WorkerSession({}, secrets, reporter, self._cache, None))
            case messages.Release(tasks):
                self._launcher.release([*map(Task.named, tasks)])
        return None

    def _answer_if_news(self, number: int, request: Follow) -> None:
        task, events = Task.named(request.task), b""
        progress = self._watch.progress(task)  # first, so that no last event is missed
        with suppress(FileNotFoundError), task.events.open("rb") as file:
            events = os.pread(file.fileno(), CHUNK, request.offset)
        if len(events) == CHUNK:
            progress = Progress()
        if events or progress != Progress(request.waiting):
            del self._followed[number]
            self._write(frame(Reply(number, progress), events))

    def _send_bundle(self, number: int, task: Task, without: list[str]) -> None:
        """As it is made, which takes no room on the disk."""
        run = task.run
        members = bundle.members_of(run, None, artifacts=True)
        members |= {p.relative_to(run.path).as_posix(): p for p in run.downloads.glob("*/*")}
        for name in without:
            members.pop(name, None)
        if excess := bundle.excess_of(
            sum(p.stat().st_size for p in members.values()), len(members)
        ):
            raise UsageError(f"the run's result has {excess}", f"it stays there, in {run.path}.")
        parts = _Parts(lambda chunk: self._write(frame(Reply(number, is_last=False), chunk)))
        with io.BufferedWriter(parts, CHUNK) as stream:
            bundle.write_members(run.record_file.read_bytes(), members, stream)


class _Parts(io.RawIOBase):
    def __init__(self, send: Callable[[bytes], None]) -> None:
        self._send = send

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._send(chunk := bytes(data[:CHUNK]))
        return len(chunk)


def _hardware() -> messages.Hardware:
    paths = (*Path("/dev").glob("*"), *Path("/dev").glob("[!f]*/*"))  # not /dev/fd
    return messages.Hardware(usable_gpus(), tuple(str(each.relative_to("/dev")) for each in paths))
