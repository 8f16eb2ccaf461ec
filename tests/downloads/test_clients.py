"""Each real client is recorded with no change to its command, and replays with no server."""

import gzip
import hashlib
import json
import shutil
import subprocess

import pytest
from support.channel import Channel
from support.clones import TRUST
from support.internet import PYTHON, WORKS, tar_gz, zipped
from support.programs import MICROMAMBA, install, need_program
from support.project import Project
from support.runners import rust_programs
from support.servers import running_proxy


def pip(internet):
    internet.release_wheel("Some_Lib", "1.0")
    internet.routes["/simple/some-lib/"] = internet.routes["/simple/Some_Lib/"]
    return internet.pip("some.lib"), ("pypi", "some-lib", "1.0")


def uv(internet):
    internet.release_wheel("lib", "1.0")
    return internet.uv("lib"), ("pypi", "lib", "1.0")


def npm(internet):
    internet.release_tarball("@scope/lib", "1.0.0-rc.1")
    return internet.npm("@scope/lib"), ("npm", "@scope/lib", "1.0.0-rc.1")


def cargo(internet, *, is_sparse=True):
    manifest = '[package]\nname = "some-lib"\nversion = "1.0.0"\n'
    crate = tar_gz({"some-lib-1.0.0/Cargo.toml": manifest, "some-lib-1.0.0/src/lib.rs": ""})
    internet.put("crates/some-lib/1.0.0/download", crate)
    entry = {"name": "some-lib", "vers": "1.0.0", "deps": [], "features": {}, "yanked": False}
    entry["cksum"] = hashlib.sha256(crate).hexdigest()
    url, index = internet.repository("index")
    index.write({"config.json": json.dumps({"dl": f"{internet.url}/crates"})})
    index.write({"so/me/some-lib": json.dumps(entry)}).commit()
    if is_sparse:
        shutil.copytree(index.root, internet.files / "index")
        url = f"sparse+{internet.url}/index/"
    own = '[package]\nname = "own"\nversion = "1.0.0"\n[lib]\npath = "lib.rs"\n'
    own += '[dependencies]\nsome-lib = { version = "1", registry = "test" }'
    fetch = f"PATH={rust_programs()}:$PATH CARGO_REGISTRIES_TEST_INDEX={url} cargo fetch"
    return f"cd; touch lib.rs; echo '{own}' >Cargo.toml; {fetch}", ("cargo", "some-lib", "1.0.0")


def cargo_with_a_git_index(internet):
    return cargo(internet, is_sparse=False)


def go(internet):
    module, at = "module example.com/Lib\n", "go/example.com/!lib/@v"
    internet.put(f"{at}/list", "v1.0.0\n")
    internet.put(f"{at}/v1.0.0.info", '{"Version": "v1.0.0"}')
    internet.put(f"{at}/v1.0.0.mod", module)
    internet.put(f"{at}/v1.0.0.zip", zipped({"example.com/Lib@v1.0.0/go.mod": module}))
    # Go never sends a loopback address through a proxy, so this one has a name.
    command = f"cd; GOPROXY={internet.named_url}/go GONOSUMDB=* GOFLAGS=-modcacherw"
    command += f" {need_program('go')} mod download example.com/Lib@latest"
    return command, ("go", "example.com/Lib", "v1.0.0")


def conda(internet):
    channel = Channel(internet.files / "channel")
    channel.add("hello", "1")
    channel.stop()
    program = install(MICROMAMBA, internet.folder / "mamba") / "micromamba"
    options = f"--yes --no-rc -r ~/root -p ~/got --override-channels -c {internet.url}/channel"
    return f"{program} create {options} hello", ("conda", "hello", "1")


def apt(internet):
    control = "Package: hello\nVersion: 1.0-1\nArchitecture: all\nMaintainer: T\nDescription: T\n"
    tree = Project(internet.folder / "deb", {}).write({"DEBIAN/control": control}).root
    name = "hello_1.0-1_all.deb"
    subprocess.run([need_program("dpkg-deb"), "--build", tree, tree.parent / name], check=True)
    deb = (tree.parent / name).read_bytes()
    internet.put(f"apt/{name}", deb)
    control += f"Filename: {name}\nSize: {len(deb)}\nSHA256: {hashlib.sha256(deb).hexdigest()}\n"
    internet.put("apt/Packages.gz", gzip.compress(control.encode()))
    own = "-o Dir::Etc::SourceList=$HOME/list -o Dir::Etc::SourceParts=-"
    own += " -o Dir::State::Lists=$HOME/lists -o Dir::Cache=$HOME"
    command = f"cd; mkdir -p lists/partial; echo 'deb [trusted=yes] {internet.url}/apt ./' >list"
    command += f"; apt-get {own} update; apt-get {own} download hello"
    return command, ("deb", "hello", "1.0-1")


_SLOW = [
    pytest.param(each, marks=pytest.mark.runners)
    for each in (cargo, cargo_with_a_git_index, go, conda, apt)
]


@pytest.mark.parametrize("client", [pip, uv, npm, *_SLOW])
def test_a_package_is_recorded_twice_over_and_replays_offline(
    recorded, internet, nightly, tmp_path, client
):
    command, package = client(internet)
    laptop = nightly(command)
    with running_proxy() as (proxy, _):
        through = {"HTTPS_PROXY": proxy} if client is go else {}
        for _ in range(2):  # the first run's cache must not hide it from the second
            record = recorded.run("check", **through)
            assert [tuple(each.values()) for each in record["packages"]] == [package]
            assert record["unrecorded_downloads"] == []
    assert recorded.tfci("export", "--downloads", "-o", str(tmp_path / "all.zip")).code == 0
    internet.stop()
    replay = laptop.repro(tmp_path / "all.zip", "--offline", *TRUST, code=0)
    assert (replay["verdict"], replay["packages"]) == ("same", record["packages"])


def test_plain_and_secure_files_are_listed_by_hash(recorded, internet):
    urls = [internet.put("a.txt", WORKS), f"{internet.plain_url}/a.txt"]
    read = f"import urllib.request as r; print(r.urlopen('{urls[0]}').read().decode())"
    command = f'curl -fsS {" ".join(urls)}; {PYTHON} -c "{read}"'
    assert recorded.output_of(command).strip() == WORKS * 3
    digest = hashlib.sha256(WORKS.encode()).hexdigest()
    record = recorded.tfci("show", "--json").json
    assert record["downloads"] == [{"url": url, "sha256": digest, "size": 5} for url in urls]


def test_a_cache_that_the_job_names_cannot_hide_a_package(recorded, internet, tmp_path):
    internet.release_wheel("lib", "1")
    for command in (internet.pip("lib"), internet.uv("lib")):
        for _ in range(2):
            record = recorded.run("--", "bash", "-c", f"{command} --cache-dir={tmp_path}/warm")
            assert [each["name"] for each in record["packages"]] == ["lib"]
    assert "names a cache of its own" in record["unrecorded_downloads"][0]


def test_a_cache_in_a_clients_settings_cannot_hide_a_package(recorded, internet, tmp_path):
    internet.release_tarball("lib", "1.0.0")
    (tmp_path / "npmrc").write_text(f"cache={tmp_path}/warm\n")
    command = f"{internet.npm('lib')} --userconfig={tmp_path}/npmrc"
    for _ in range(2):
        assert len(recorded.run("--", "bash", "-c", command)["packages"]) == 1


def test_a_url_with_other_letters_gets_through(recorded, internet):
    url = internet.put("größe.txt", WORKS)
    assert recorded.output_of(f"curl -fsS '{url}?für=1'") == WORKS
    assert internet.requests[-1][1].endswith("?f%C3%BCr=1")


def test_the_users_own_proxy_carries_it_and_its_login_is_not_stored(recorded, internet):
    internet.put("a.txt", WORKS)
    command = f"curl -fsS {internet.named_url}/a.txt {internet.plain_url}/a.txt"
    with running_proxy("me:for-the-proxy") as (proxy, asked):
        assert recorded.output_of(command, https_proxy=proxy, http_proxy=proxy) == WORKS * 2
    assert asked == [internet.named_url.removeprefix("https://"), f"{internet.plain_url}/a.txt"]
    record = recorded.tfci("show", "--json")
    assert len(record.json["downloads"]) == 2
    assert "for-the-proxy" not in record.out


def test_what_goes_past_the_proxy_is_said(recorded, internet):
    url = f"{internet.plain_url}/a.txt"
    internet.put("a.txt", WORKS)
    command = f"curl -fsS {url}; true || git clone git@example.com:a/b"
    command += "; true || pip install -i http://localhost:3141/simple lib"
    result = recorded.tfci("run", "--", "bash", "-c", command, NO_PROXY="127.0.0.2")
    assert "not recorded: NO_PROXY lets the steps reach 127.0.0.2 directly" in result.out
    assert "not recorded: the job seems to use ssh" in result.out
    assert "not recorded: the job names an index on localhost" in result.out
    assert recorded.tfci("show", "--json").json["downloads"] == []


def test_a_run_without_the_env_has_no_proxy(project, internet):
    internet.trusted_by(project)
    assert project.output_of("echo ${HTTPS_PROXY-none}").strip() == "none"
    assert project.tfci("show", "--json").json["recording"] is None
    assert project.tfci("export", "--downloads").refused(2, "record_downloads")
