"""Answering each request: from the recording, or from its server while recording that."""

import hashlib
import socket
from contextlib import closing, suppress
from http import HTTPStatus
from pathlib import Path

from msgspec.structs import replace

from tfci.downloads import as_of, git_http
from tfci.downloads.bodies import Bodies, Draft
from tfci.downloads.credentials import Credentials, is_login_form, without_signatures
from tfci.downloads.ecosystems import is_a_query, only_reads, recognise
from tfci.downloads.ledger import Closed, Ledger
from tfci.downloads.messages import (
    CHUNK_BYTES,
    Headers,
    Request,
    Response,
    UpstreamFailure,
    without,
)
from tfci.downloads.playback import Playback
from tfci.downloads.reply import Reply
from tfci.downloads.upstream import CONDITIONS, Upstream
from tfci.model.downloads import Answer, Recording
from tfci.util.fingerprint import fingerprint
from tfci.util.masking import Secrets

MAX_SEARCHED_MB = 32  # of a body, for logins
_KEPT_HEADERS = {
    *("content-type", "content-encoding", "content-disposition", "content-range", "accept-ranges"),
    *("location", "link", "etag", "last-modified", "cache-control", "www-authenticate"),
    *("docker-content-digest", "x-repo-commit", "x-linked-etag", "x-linked-size"),
}
_LOGIN = "login"  # in place of the hash of a body


class Proxy:
    def __init__(
        self,
        recording: Recording,
        upstream: Upstream,
        bodies: Bodies,
        secrets: Secrets,
        *,
        may_upload: bool,
        may_cache: bool,
        reuses_git_logins: bool,
    ) -> None:
        """`may_cache` is whether clients may keep what they get."""
        self.ledger = Ledger(bodies)
        self.note = self.ledger.note
        self._mode, self._upstream, self._bodies = recording.mode, upstream, bodies
        self._may_upload, self._may_cache = may_upload, may_cache
        self._playback = Playback(recording.answers if recording.mode != "live" else ())
        self._git_logins: dict[str, str] | None = {} if reuses_git_logins else None
        self._credentials = Credentials(secrets)
        self._as_of = as_of.AsOf(recording.as_of, self.note) if recording.as_of else None

    def open_tunnel(self, host: str, port: int) -> socket.socket | None:
        if not self._may_upload:
            why = "it is not HTTP/1, so it could be an upload"
            self.ledger.miss(Answer(url=f"{host}:{port}"), why, failed=True)
            return None
        self.note(f"a connection to {host}:{port} was not HTTP/1, so it passed through unrecorded")
        return self._upstream.tunnel(host, port)

    def respond(self, request: Request, reply: Reply) -> None:
        request = self._with_earlier_login(request)
        asked, git = self._describe(request)
        if any(map(request.header, CONDITIONS)) and not self.ledger.has_seen(asked.url):
            self.note(
                f"a client had its own copy of something from {asked.url.split('/')[2]}, "
                "so it may have used more that it did not ask for"
            )
        recorded = self._playback.next_for(asked)
        with suppress(Closed), self.ledger.entry(asked, git) as number:
            if recorded and recorded.error:
                self.ledger.put(number, recorded)
                if recorded.status:
                    reply.start(recorded.status, [*recorded.headers.items()], recorded.size or None)
            elif recorded and (path := self._bodies.find(recorded)):
                self.ledger.put(number, recorded)
                self._send_file(recorded, path, reply)
            elif refusal := self._refusal(request, recorded):
                self.ledger.miss(asked, refusal, failed=True, is_upload=not only_reads(request))
                reply.refuse(f"{asked.url}: {refusal}")
            elif recorded and recorded.variant != asked.variant:  # it stands in for a range
                whole = replace(request, headers=without(request.headers, "range"))
                self._fetch(number, whole, reply, replace(asked, variant=""), recorded)
            else:
                self._fetch(number, request, reply, asked, recorded)

    def _with_earlier_login(self, request: Request) -> Request:
        if self._git_logins is None or not (git := git_http.git_request(request, request.url)):
            return request
        if login := request.header("authorization") or self._git_logins.get(git.repository):
            self._git_logins[git.repository] = login
            headers = [*without(request.headers, "authorization"), ("Authorization", login)]
            return replace(request, headers=headers)
        return request

    def _describe(self, request: Request) -> tuple[Answer, git_http.GitRequest | None]:
        url = self._credentials.clean(request.url)
        kind, package = recognise(replace(request, url=url))
        git = git_http.git_request(request, url)
        parts: list[object] = [request.header("range"), request.header("git-protocol")]
        parts += sorted(git.lines) if git else [_hash_of_body(request)]
        asked = Answer(
            url=url,
            method=request.method,
            variant=_LOGIN if _LOGIN in parts else fingerprint(parts) if any(parts) else "",
            accept=request.header("accept"),
            kind=git.kind if git else kind,
            package=None if git else package,
            repository=git.repository if git else None,
            private=self._credentials.are_in(request),
        )
        return asked, git

    def _refusal(self, request: Request, recorded: Answer | None) -> str | None:
        if not (self._may_upload or only_reads(request)):
            return f"a replay sends no {request.method}, which could be an upload"
        if self._mode == "offline":
            return "its recorded file is not here" if recorded else "it was not recorded"
        return None

    def _send_file(self, answer: Answer, path: Path, reply: Reply) -> None:
        length = answer.headers.get("content-length") if answer.method == "HEAD" else answer.size
        self._start(reply, answer.status, [*answer.headers.items()], length)
        with path.open("rb") as file:
            while reply.is_heard and (chunk := file.read(CHUNK_BYTES)):
                reply.write(chunk)
        reply.end()

    def _start(self, reply: Reply, status: int, headers: Headers, length: object) -> None:
        if not self._may_cache:
            headers = [*without(headers, "cache-control"), ("Cache-Control", "no-store")]
        reply.start(status, headers, int(str(length)) if str(length).isdigit() else None)

    def _fetch(
        self, number: int, request: Request, reply: Reply, asked: Answer, recorded: Answer | None
    ) -> None:
        # What stands in the ledger is true if the run ends at that moment.
        answer = replace(asked, error="it had not answered when the run ended")
        self.ledger.put(number, answer)
        must_match = recorded if recorded and _can_be_had_again(recorded) else None
        with closing(self._bodies.draft()) as draft:
            try:
                with closing(self._send(request, asked)) as response:
                    answer = self._with_head_of(response, asked)
                    self.ledger.put(number, replace(answer, omitted="the run ended during it"))
                    if must_match and response.status // 100 != 2:
                        must_match = None  # the client may have a login to try next
                    self._pass_on(response, reply, draft, must_match)
                with self.ledger.keeping():
                    self.ledger.put(number, answer := self._kept(answer, draft, request))
            except UpstreamFailure as failure:
                rest = max(answer.size - draft.size, 0)  # which some clients print
                answer = replace(answer, error=self._credentials.clean(str(failure)), size=rest)
                self.ledger.put(number, answer)
            except OSError as error:
                answer = replace(answer, omitted=f"it could not be stored: {error.strerror}")
                self.ledger.put(number, answer)
            if self._mode != "live":
                self._compare(answer, recorded, draft, request)
            elif answer.is_fixed and answer.sha256:
                self._playback.add(answer)

    def _send(self, request: Request, asked: Answer) -> Response:
        ecosystem = asked.package.ecosystem if asked.package and asked.kind == "index" else ""
        if self._as_of and ecosystem in as_of.ECOSYSTEMS and request.method == "GET":
            return self._as_of.page(request, ecosystem, self._upstream.send)
        return self._upstream.send(request)

    def _with_head_of(self, response: Response, asked: Answer) -> Answer:
        is_public = asked.method in ("GET", "HEAD") and not asked.private
        self._credentials.note_cookies(response.headers, are_public=is_public)
        kept = _KEPT_HEADERS | ({"content-length"} if asked.method == "HEAD" else set())
        headers = {
            name.lower(): " ".join(self._credentials.clean(value).replace("\0", " ").split())
            for name, value in response.headers
            if name.lower() in kept
        }
        return replace(asked, status=response.status, headers=headers, size=response.length or 0)

    def _pass_on(
        self, response: Response, reply: Reply, draft: Draft, must_match: Answer | None
    ) -> None:
        """A body that has to match lacks its end until it does."""
        length = response.length
        if must_match and length not in (None, must_match.size) and must_match.method != "HEAD":
            reply.refuse(f"{must_match.url}: {_CHANGED}")
            raise UpstreamFailure(_CHANGED)
        self._start(reply, response.status, response.headers, length)
        held = b""
        for chunk in response.chunks:
            if self.ledger.is_closed:
                raise Closed
            draft.write(chunk)
            if must_match:
                chunk, held = held + chunk[:-1], chunk[-1:]
            reply.write(chunk)
        if must_match and draft.sha256 != must_match.sha256:
            raise UpstreamFailure(_CHANGED)
        reply.write(held)
        reply.end()

    def _kept(self, answer: Answer, draft: Draft, request: Request) -> Answer:
        if answer.variant == _LOGIN:
            return replace(answer, omitted="it answers a login")
        if answer.kind in ("index", "other") and draft.size <= MAX_SEARCHED_MB << 20:
            body = original = draft.read()
            if answer.kind == "index" and "content-encoding" not in answer.headers:
                body = without_signatures(body) if answer.package and answer.package.name else body
            if self._credentials.appear_in(body, or_any_token=answer.kind == "other"):
                return replace(answer, omitted="it holds a secret or a token")
            if body != original:
                with closing(self._bodies.draft()) as cleaned:
                    cleaned.write(body)
                    return self._stored(answer, cleaned)
        return self._stored(answer, draft)

    def _stored(self, answer: Answer, draft: Draft) -> Answer:
        answer = replace(answer, sha256=draft.sha256, size=draft.size)
        self._bodies.keep(draft, answer)
        return answer

    def _compare(
        self, answer: Answer, recorded: Answer | None, draft: Draft, request: Request
    ) -> None:
        """Counts it as a miss, unless it is as good as the recorded one."""
        if answer.kind == "objects":  # git asks for them by their hashes, and checks those
            is_absent = answer.status == HTTPStatus.NOT_FOUND and request.method == "GET"
            is_right = is_absent or (answer.status == HTTPStatus.OK and not answer.error)
            is_right &= not git_http.is_refusal(draft.read(8))
        else:
            got = answer.status, answer.sha256
            is_right = bool(
                recorded and recorded.sha256 and got == (recorded.status, recorded.sha256)
            )
        if is_right:
            self.ledger.misses.pop(answer.key, None)
        elif not (recorded and recorded.sha256) and answer.kind != "objects":
            why = f"it was not recorded{f', since {recorded.omitted}' if recorded else ''}"
            self.ledger.miss(
                answer, why + f"; now {answer.error}" * bool(answer.error), failed=False
            )
        elif answer.error or answer.status >= HTTPStatus.BAD_REQUEST or answer.kind == "objects":
            how = answer.error or f"the server no longer gives it (HTTP {answer.status})"
            login = "it needed a login, and " * bool(recorded and recorded.private)
            self.ledger.miss(answer, f"{login}it could not be fetched again: {how}", failed=True)
        else:
            self.ledger.miss(
                answer, "its recorded answer is not here, and today's differs", failed=False
            )


_CHANGED = "it no longer has the recorded hash"


def _can_be_had_again(recorded: Answer) -> bool:
    """An index has moved on by now, and git makes each pack anew."""
    is_file = recorded.kind in ("file", "metadata", "other") and recorded.method == "GET"
    return is_file and recorded.status // 100 == 2 and recorded.sha256 is not None


def _hash_of_body(request: Request) -> str:
    if not request.body:
        return ""
    if not is_a_query(request) and is_login_form(request.small_body() or b""):
        return _LOGIN
    digest = hashlib.sha256()
    for chunk in request.chunks():
        digest.update(chunk)
    return digest.hexdigest()
