"""A package's page in a Python or npm index, as it was at an earlier time."""

import html
import json
import re
from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from tfci.downloads.messages import Request, Response, UpstreamFailure, value_of, without
from tfci.model.downloads import OK
from tfci.model.record import parse_time

ECOSYSTEMS = ("pypi", "npm")
MAX_PAGE_MB = 200
_SIMPLE_JSON = "application/vnd.pypi.simple.v1+json"
_ACCEPT = {"pypi": f"{_SIMPLE_JSON}, text/html;q=0.1", "npm": "application/json"}
_LINK = re.compile(r"<a\s[^>]*>.*?</a>", re.DOTALL)


class AsOf:
    def __init__(self, time: str, note: Callable[[str], None]) -> None:
        self._time, self._note = parse_time(time), note

    def page(
        self, request: Request, ecosystem: str, send: Callable[[Request], Response]
    ) -> Response:
        # An index may give a client that it takes for an old one a form without times.
        headers = without(request.headers, "accept", "user-agent")
        headers += [("Accept", _ACCEPT[ecosystem]), ("User-Agent", "tfci")]
        response = send(replace(request, headers=headers))
        if response.status != OK:
            return response
        kind, body = value_of(response.headers, "content-type"), _whole(response)
        is_early = self._test_for(urlsplit(request.url).netloc)
        try:
            if ecosystem == "npm":
                body = json.dumps(_npm_page(json.loads(body), is_early)).encode()
            elif "json" not in kind:
                body = _html_page(body.decode(), is_early).encode()
            elif _SIMPLE_JSON in request.header("accept"):
                body = json.dumps(_python_page(json.loads(body), is_early)).encode()
            else:
                body, kind = _as_html(_python_page(json.loads(body), is_early)), "text/html"
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            is_early(None)  # it is no page of such an index
        headers = [("Content-Type", kind)]
        return Response(status=OK, headers=headers, length=len(body), chunks=iter([body]))

    def _test_for(self, host: str) -> Callable[[object], bool]:
        def is_early(time: object) -> bool:
            try:
                return _moment(time) <= self._time
            except ValueError:
                self._note(
                    f"{host} does not say when all its files were published, "
                    "so --as-of-run cannot hide the later ones"
                )
                return True

        return is_early


def _moment(time: object) -> datetime:
    """Python 3.10 reads only 3 or 6 digits of a second."""
    return parse_time(re.sub(r"\.(\d+)", lambda part: f".{part[1]:0<6.6}", str(time)))


def _whole(response: Response) -> bytes:
    body = bytearray()
    with closing(response):
        for chunk in response.chunks:
            body += chunk
            if len(body) > MAX_PAGE_MB << 20:
                raise UpstreamFailure(f"the page has more than {MAX_PAGE_MB} MB")
    return bytes(body)


def _python_page(page: dict[str, Any], is_early: Callable[[object], bool]) -> dict[str, Any]:
    kept = [each for each in page["files"] if is_early(each.get("upload-time"))]
    names = " ".join(each["filename"] for each in kept)
    present = {*re.findall(r"-(\d[^- ]*?)(?=-|\.tar|\.zip)", names)}
    versions = [each for each in page.get("versions", ()) if each in present]
    return page | {"files": kept, "versions": versions}


def _html_page(page: str, is_early: Callable[[object], bool]) -> str:
    def unless_later(link: "re.Match[str]") -> str:
        time = re.search(r"""data-upload-time=["']([^"']+)""", link[0])
        return link[0] * is_early(time and time[1])

    return _LINK.sub(unless_later, page)


def _as_html(page: dict[str, Any]) -> bytes:
    links = []
    for file in page["files"]:
        digest, yanked = file.get("hashes", {}).get("sha256"), file.get("yanked")
        attributes = {
            "href": file["url"] + f"#sha256={digest}" * bool(digest and "#" not in file["url"]),
            "data-requires-python": file.get("requires-python"),
            "data-yanked": yanked and str(yanked),
        }
        words = " ".join(f'{n}="{html.escape(v)}"' for n, v in attributes.items() if v)
        links.append(f"<a {words}>{html.escape(file['filename'])}</a><br>\n")
    return f"<!DOCTYPE html>\n<html><body>\n{''.join(links)}</body></html>\n".encode()


def _npm_page(page: dict[str, Any], is_early: Callable[[object], bool]) -> dict[str, Any]:
    times, tags = page.get("time", {}), page.get("dist-tags", {})
    versions = {name: each for name, each in page["versions"].items() if is_early(times.get(name))}
    kept = {tag: version for tag, version in tags.items() if version in versions}
    if "latest" not in kept and versions:
        # A registry keeps no history of its tags. This is what npm's own --before takes.
        ceiling = _order(tags.get("latest", ""))
        kept["latest"] = max(
            versions, key=lambda v: ("-" not in v, _order(v) <= ceiling, _order(v))
        )
    hidden = page["versions"].keys() - versions.keys()
    times = {name: time for name, time in times.items() if name not in hidden}
    return page | {"versions": versions, "dist-tags": kept, "time": times}


def _order(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,20}", version)]
