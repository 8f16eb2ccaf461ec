"""Logins stay out of recordings, a replay uploads nothing, and a failure never looks whole."""

import base64
import json
import socket
import subprocess
import zipfile

import pytest
from support.clones import TRUST
from support.internet import BREAKS, CHECK, PYTHON, WORKS
from support.project import WAIT_FOR_GO, files_containing, finish, wait_until
from support.searches import why

PRIVATE = "only-for-members"


def kept_anywhere(text, project, tmp_path):
    """In the records, the cache, or a bundle that has all that it can have."""
    bundle = tmp_path / "all.zip"
    assert project.tfci("export", "--downloads", "--private", "-o", str(bundle)).code == 0
    zipfile.ZipFile(bundle).extractall(tmp_path / "unpacked")
    return files_containing(text, project.state, tmp_path / "cache", tmp_path / "unpacked")


def test_no_login_cookie_or_signature_is_stored(recorded, internet, tmp_path):
    words = {name: f"{name}0123456789" for name in ("basic", "bearer", "sent", "set", "sig", "own")}
    for name, word in words.items():
        (tmp_path / name).write_text(word)
    signed = f"{internet.plain_url}/a.txt?X-Amz-Signature={words['sig']}&X-Amz-Expires=60"
    internet.put("a.txt", WORKS)
    internet.routes["/moved"] = lambda h: h.answer(b"", status=302, Location=signed)
    internet.routes["/cookie"] = lambda h: h.answer(b"ok", Set_Cookie=f"id={words['set']}")
    internet.routes["/echo"] = lambda h: h.answer(h.headers["Authorization"].encode())
    command = f"""cd {tmp_path}; get() {{ curl -fsSL -o /dev/null "$@"; }}
        get -u "me:$(<basic)" {internet.url}/a.txt
        get -H "Authorization: Bearer $(<bearer)" {internet.url}/echo
        get -b "id=$(<sent)" {internet.url}/cookie
        get {internet.url}/moved
        get "{internet.url}/a.txt?part=1&token=$(<own)"
    """
    record = recorded.run("--", "bash", "-c", command)
    paths = [each["url"].removeprefix(internet.url) for each in record["downloads"]]
    assert paths == ["/a.txt", "/cookie", "/moved", "/a.txt?part=1"]
    for word in (*words.values(), base64.b64encode(f"me:{words['basic']}".encode()).decode()):
        assert kept_anywhere(word, recorded, tmp_path) == []


def test_what_needed_a_login_stays_out_unless_asked_for(recorded, internet, nightly, tmp_path):
    def members_only(handler):
        is_member = handler.headers.get("Authorization") == "Bearer a-members-token"
        handler.answer(PRIVATE.encode() * is_member, status=200 if is_member else 401)

    internet.routes["/private"] = members_only
    (token := tmp_path / "token").write_text("a-members-token")
    laptop = nightly(
        f'curl -fsSo ~/got -H "Authorization: Bearer $(<{token})" {internet.url}/private'
    )
    recorded.run("check")
    token.write_text("none")
    assert recorded.repro("last", code=0)["verdict"] == "same"

    out = tmp_path / "out"
    exported = recorded.tfci("export", "--downloads", "-o", f"{out}/plain.zip")
    assert "leaves out what needed a login" in exported.err
    assert recorded.tfci("export", "--private", "-o", f"{tmp_path}/private.zip").code == 0
    assert recorded.tfci("dashboard", f"{tmp_path}/private.zip", "-o", f"{out}/site").code == 0
    for number, archive in enumerate(list(out.rglob("*.zip"))):
        zipfile.ZipFile(archive).extractall(out / str(number))
    assert files_containing(PRIVATE, out, tmp_path / "cache/tfci/downloads") == []

    without = laptop.repro(out / "plain.zip", *TRUST)
    assert without["verdict"] == "unknown"
    assert "it needed a login" in without["unrecorded_requests"][0]["reason"]
    assert laptop.repro(tmp_path / "private.zip", *TRUST, code=0)["verdict"] == "same"


@pytest.mark.parametrize("client", ["pip", "uv", "git"])
def test_a_private_dependency_is_found_by_its_owner(recorded, internet, tmp_path, client):
    internet.login, (url, other) = "me:a-long-password", internet.repository("other")
    command = f"git clone -q {url} ~/got" if client == "git" else getattr(internet, client)("lib")
    step = {"run": command.replace("https://", "https://me:$PASSWORD@"), "secrets": ["PASSWORD"]}
    recorded.write({".gitignore": "build_output\n"}).jobs(check=[step, CHECK]).commit()
    recorded.env["PASSWORD"] = "a-long-password"
    internet.release_wheel("lib", "1")
    green = recorded.run("check")["id"]
    internet.release_wheel("lib", "2", BREAKS)
    culprit, _ = other.write({"says.txt": BREAKS}).commit(), other.commit()
    red = recorded.run("check", code=1)["id"]
    internet.release_wheel("lib", "3"), other.write({"says.txt": WORKS}).commit()

    assert recorded.repro(red)["verdict"] == "same"
    (cause,) = why(recorded, green, red, "--repeat=1")["causes"]
    assert cause["bad"] == (culprit if client == "git" else "2")
    assert list((tmp_path / "cache/tfci/downloads").glob("*")) == []
    assert files_containing("a-long-password", recorded.state) == []


@pytest.mark.parametrize("options", [[], ["--live"]])
def test_a_replay_sends_no_upload(recorded, internet, nightly, options):
    internet.routes["/upload"] = lambda handler: handler.answer(b"thanks")
    url, _ = internet.repository("other")
    command = f"curl -fsS -d same {internet.url}/upload; curl -sS -XPUT -d $RANDOM$RANDOM"
    nightly(f"{command} {internet.url}/upload || true; git ls-remote {url}")
    recorded.run("check")
    assert [method for method, path in internet.requests if path == "/upload"] == ["POST", "PUT"]
    internet.requests.clear()
    replay = recorded.tfci("repro", "--json", "last", *options).json
    assert [each for each in internet.requests if each[1] == "/upload"] == []
    assert replay["verdict"] == "unknown"
    assert "could be an upload" in replay["unrecorded_requests"][0]["reason"]


def test_only_the_runs_steps_can_use_the_proxy_and_none_sees_a_key(recorded, internet, tmp_path):
    url = internet.put("a.txt", WORKS)
    command = f"echo $HTTPS_PROXY; cp $SSL_CERT_FILE roots; echo $HTTPS_PROXY >at; {WAIT_FOR_GO}"
    running, at = recorded.start("run", "--", "bash", "-c", command), recorded.root / "at"
    wait_until(lambda: at.exists() and at.read_text())
    proxy = at.read_text().strip()
    login, _, address = proxy.removeprefix("http://").partition("@")

    def status(through, *options):
        curl = [
            "curl",
            "-s",
            "--noproxy",
            "",
            "-x",
            through,
            *options,
            "-w",
            "%{http_connect}",
            url,
        ]
        return subprocess.run(curl, capture_output=True, text=True).stdout

    assert status(address) == status(f"tfci:guess@{address}") == "407"
    assert status(proxy, "--cacert", internet.ca) == "200"  # and no body, since it is not trusted
    assert status(proxy, "--cacert", recorded.root / "roots") == f"{WORKS}200"
    assert files_containing("PRIVATE KEY", tmp_path / "cache", recorded.root, recorded.state) == []
    recorded.write({"go": ""})
    assert login.partition(":")[2] not in finish(running).out
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(address.partition(":")[2])))
    first = (recorded.root / "roots").read_text().partition("-----END")[0]
    assert first not in recorded.output_of("cat $SSL_CERT_FILE")


def test_a_server_that_the_user_does_not_trust_is_not_trusted(recorded, internet):
    command = ("--", "curl", "-fsS", internet.put("a.txt", WORKS))
    result = recorded.tfci("run", *command, SSL_CERT_FILE=None)
    assert (result.code, internet.requests) == (1, [])
    assert "name its authority in SSL_CERT_FILE" in result.err


def cut_short(handler):
    handler.answer(b"half", **{"Content-Length": 8})
    handler.close_connection = True


def cut_between_chunks(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n")
    handler.close_connection = True


def silent(handler):
    handler.server.internet.ended.wait()


def silent_in_the_body(handler):
    handler.answer(b"half", **{"Content-Length": 8})
    silent(handler)


@pytest.mark.parametrize("fault", [cut_short, cut_between_chunks, silent, silent_in_the_body])
def test_a_failing_server_gives_an_error_and_no_download(recorded, internet, tmp_path, fault):
    internet.routes["/a"] = fault
    recorded.commit()
    read = f"import urllib.request as r; r.urlopen('{internet.url}/a').read()"
    command = f'curl -so ~/a {internet.url}/a || {PYTHON} -c "{read}"'
    record = recorded.run("--", "bash", "-c", command, code=1, TFCI_DOWNLOAD_TIMEOUT_SECONDS="1")
    assert record["downloads"] == []
    assert all(each["error"] for each in record["recording"]["answers"])
    assert list((tmp_path / "cache/tfci/downloads").iterdir()) == []
    internet.routes["/a"] = lambda handler: handler.answer(b"whole")
    assert recorded.repro("last")["status"] == "failed"


@pytest.mark.parametrize(
    "damage", [{"sha256": "../../secret"}, {"url": "file:///etc"}, {"headers": {"a": "b\r\nc: d"}}]
)
def test_a_damaged_recording_is_refused(recorded, internet, tmp_path, damage):
    record = recorded.run("--", "curl", "-fsS", internet.put("a.txt", WORKS))
    record["recording"]["answers"][0] |= damage
    (tmp_path / "record.json").write_text(json.dumps(record))
    assert recorded.tfci("repro", str(tmp_path / "record.json"), *TRUST).refused(2, "download")


def test_a_body_in_a_bundle_counts_only_if_it_has_its_hash(recorded, internet, nightly, tmp_path):
    laptop = nightly(f"curl -fsSo ~/got {internet.put('a.txt', WORKS)}")
    recorded.run("check")
    whole = zipfile.ZipFile(recorded.export(tmp_path / "run.zip"))
    with zipfile.ZipFile(tmp_path / "damaged.zip", "w") as damaged:
        for name in whole.namelist():
            damaged.writestr(name, "wrong" if name.startswith("downloads/") else whole.read(name))
    assert laptop.repro(tmp_path / "damaged.zip", *TRUST, code=0)["verdict"] == "same"
