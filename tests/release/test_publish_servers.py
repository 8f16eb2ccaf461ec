"""Publishing to pypiserver and to SeaweedFS."""

import hashlib
import http.server
import re
import shutil
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import requests
from support.clones import TRUST, another_user, push_to_new_remote
from support.matrices import (
    DAY,
    KINDS,
    VERSION,
    both_servers,
    installed_version,
    matrix,
    wheel_name,
    with_release,
)
from support.servers import INDEX_LOGIN, free_port, package_index, serving

from tfci.release.index import package_at
from tfci.store.place import Place
from tfci.util.errors import ReleaseError


@pytest.fixture
def index(project, tmp_path):
    """The folder of an index, for which the project has four wheels staged."""
    with package_index(tmp_path / "index") as url:
        with_release(project).env |= INDEX_LOGIN | {"TWINE_REPOSITORY_URL": url}
        matrix(project, "--date", DAY, "-j2", "--no-publish")
        yield tmp_path / "index/packages"


@contextmanager
def in_front_of(url, refuses=(), hide_hashes=False):
    """Passes requests on, but for some uploads. Yields its URL and the files that it was sent."""
    uploads = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            answer = requests.get(url + self.path[1:], allow_redirects=False)
            body = re.sub(rb"#sha256=\w+", b"", answer.content) if hide_hashes else answer.content
            self.answer(answer.status_code, body)

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            uploads.append(re.search(rb'filename="(.*?)"', body)[1].decode())
            if uploads[-1] in refuses:
                return self.answer(503, b"<p>Out of space</p>")
            self.answer(requests.post(url, body, headers=dict(self.headers)).status_code, b"")

        def answer(self, code, body):
            self.send_response(code)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with serving(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)) as server:
        yield f"http://127.0.0.1:{server.server_port}/", uploads


def staged(project, kind):
    return next(project.root.glob(f"build_output/staging/**/{wheel_name(kind)}"))


def test_the_index_fails_on_the_third_file_and_a_retry_sends_only_the_rest(project, index):
    project.write({"build_output/published/nightly/latest": "1.1\n"})
    channel, real = (
        project.root / "build_output/published/nightly",
        project.env["TWINE_REPOSITORY_URL"],
    )
    with in_front_of(real, refuses=[wheel_name(KINDS[2])]) as (url, _):
        result = project.tfci("publish", TWINE_REPOSITORY_URL=url)
    assert result.refused(125, "503", wheel_name(KINDS[2]), "Out of space")
    assert ((channel / "latest").read_text(), len([*index.iterdir()])) == ("1.1\n", 2)
    assert not [*channel.glob("latest.html"), *channel.glob("*/release.json")]

    with in_front_of(real, hide_hashes=True) as (url, uploads):
        result = project.tfci("publish", "--json", TWINE_REPOSITORY_URL=url)
    assert uploads == [wheel_name(kind) for kind in KINDS[2:]]
    assert [each["name"] for each in result.json["files"] if not each["was_there"]] == uploads
    assert (channel / "latest").read_text() == f"{VERSION}\n"


def test_a_file_that_the_index_has_is_success_if_equal_and_else_an_error(project, index):
    last = index / wheel_name(KINDS[3])
    last.write_text("other")
    hashes = [hashlib.sha256(p.read_bytes()).hexdigest() for p in (last, staged(project, KINDS[3]))]
    assert project.tfci("publish").refused(1, last.name, *hashes, "--respin")
    assert ([*index.iterdir()], last.read_text()) == ([last], "other")
    assert not (project.root / "build_output/published").exists()

    last.unlink()
    shutil.copy(staged(project, KINDS[0]), index)
    files = project.tfci("publish", "--json").json["files"]
    assert [each["name"] for each in files if each["was_there"]] == [wheel_name(KINDS[0])]
    assert len([*index.iterdir()]) == 4


def test_a_wrong_login_or_address_is_named_and_no_password_is_shown(project, index):
    wrong = project.tfci("publish", TFCI_ARTIFACT_FINAL_PYPI_ARGS="-p not-the-password")
    assert wrong.refused(2, "403", "TWINE_PASSWORD")
    assert project.tfci("publish", TWINE_PASSWORD=None).refused(2, "no login")
    nowhere = f"http://owner:not-the-password@127.0.0.1:{free_port()}/"
    away = project.tfci("publish", TWINE_REPOSITORY_URL=nowhere)
    assert away.refused(125, "cannot reach", "Connection refused")
    assert "not-the-password" not in wrong.err + away.err
    assert [*index.iterdir()] == []


def test_two_shards_in_separate_clones_publish_to_both_servers(project, tmp_path, toolchain_cache):
    push_to_new_remote(with_release(project))
    clones = [another_user(project, tmp_path / name) for name in ("one", "two", "publisher")]
    with both_servers(tmp_path) as (variables, s3):
        for clone in clones:
            clone.env |= variables
        matrix(clones[0], "--shard=1/2", "--date", DAY)
        assert clones[2].tfci("publish").refused(1, "incomplete")
        matrix(clones[1], "--shard=2/2")
        reader = {"AWS_ACCESS_KEY_ID": "nobody"}
        assert clones[2].tfci("publish", **reader).refused(2, "no access to s3://builds/staging")
        assert s3.find("builds/nightly") == []

        sent = clones[2].tfci("publish", "--json").json["files"]
        assert [each["was_there"] for each in sent] == [False] * 8
        assert s3.cat("builds/nightly/latest") == f"{VERSION}\n".encode()
        assert all(each["was_there"] for each in clones[0].tfci("publish", "--json").json["files"])

        bucket = f"{variables['AWS_ENDPOINT_URL']}/builds/nightly"
        by_index = ["--index-url", variables["TWINE_REPOSITORY_URL"] + "simple"]
        by_bucket = ["--no-index", "--find-links", f"{bucket}/latest.html"]
        for kind, options in zip(KINDS, (by_index, by_bucket), strict=False):
            assert installed_version(f"toy_{kind}", tmp_path / kind, *options) == VERSION
        record = s3.find(f"builds/nightly/{VERSION}/records")[0]
        verified = clones[2].tfci("verify", "--json", f"s3://{record}", *TRUST)
        assert (verified.code, verified.json["reproducible"]) == (0, True)
        assert "recorded hash" not in verified.err


def test_of_many_writers_at_once_exactly_one_creates_a_file(tmp_path, monkeypatch, toolchain_cache):
    with both_servers(tmp_path) as (variables, _), ThreadPoolExecutor(8) as pool:
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        for place in (Place("s3://builds/claim"), Place(str(tmp_path / "claim"))):
            created = list(pool.map(place.write, [bytes([number]) for number in range(8)]))
            assert (created.count(True), place.read()) == (1, bytes([created.index(True)]))


def test_a_source_distribution_with_bad_metadata_is_refused_and_other_archives_are_not(tmp_path):
    with tarfile.open(tmp_path / "toy-1.tar.gz", "w:gz") as sdist:
        (tmp_path / "PKG-INFO").write_text("Metadata-Version: 2.1\nName: toy\nVersion: none\n")
        sdist.add(tmp_path / "PKG-INFO", "toy-1/PKG-INFO")
        sdist.add(tmp_path / "PKG-INFO", "toy-1/setup.py")
    with pytest.raises(ReleaseError, match=r"twine refuses toy-1\.tar\.gz"):
        package_at(tmp_path / "toy-1.tar.gz")
    (tmp_path / "empty.tar.gz").touch()
    assert package_at(tmp_path / "empty.tar.gz") is None
