"""Taking in what the near side sends of a project."""

import tempfile
from typing import IO

from tfci.source.git import Repository
from tfci.source.received import Received
from tfci.util import files
from tfci.util.folders import Cache
from tfci.workers.messages import PACK, Lacking, Offer, Write


class Inbox:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._drafts: dict[Write, IO[bytes] | OSError] = {}

    def of(self, project: str) -> Received:
        return Received(self._cache.received / project)

    def lacking(self, offer: Offer) -> Lacking:
        received = self.of(offer.project)
        files.make_ignored(self._cache.folder, 0o700)
        files.hold(received.folder)
        missing = [each for each in offer.files if not received.file(each).exists()]
        if received.has_source(offer.source):
            return Lacking(None, missing)
        with files.lock(received.folder / "lock"):
            Repository.create(received.folder, received.repository.git_dir, offer.like)
        return Lacking(received.tips(), missing)

    def write(self, request: Write, chunk: bytes) -> None:
        """The rest of a file that lost a part is refused too."""
        received = self.of(request.project)
        draft = self._drafts.pop(request, None)
        try:
            if isinstance(draft, OSError):
                raise draft
            draft = draft or tempfile.TemporaryFile(dir=received.folder)  # noqa: SIM115
            draft.write(chunk)
            draft.flush()
        except OSError as error:
            self._drafts[request] = error
            raise
        if chunk:
            self._drafts[request] = draft
            return
        with draft:
            draft.seek(0)
            if request.name == PACK:
                received.repository.add_pack(draft)
            else:
                received.keep(request.name, draft)
