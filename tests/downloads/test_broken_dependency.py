"""A run is green, a dependency breaks, the run is red, and the dependency is mended."""

import zipfile

import pytest
from support.clones import TRUST
from support.internet import BREAKS, WORKS
from support.searches import causes, why

NAMES = [f"lib{number:02}" for number in range(30)]


def green_then_red(project, folder, breaks):
    green = project.run("check")
    breaks()
    red = project.run("check", code=1)
    return [project.export(folder / f"{run['id']}.zip", run["id"]) for run in (green, red)]


@pytest.mark.parametrize(("client", "culprit"), [("pip", 19), ("uv", 29), ("npm", 4)])
def test_why_names_one_package_of_thirty(recorded, internet, nightly, tmp_path, client, culprit):
    release = internet.release_tarball if client == "npm" else internet.release_wheel

    def release_all(version, broken=None):
        for name in NAMES:
            release(name, version, BREAKS if name == broken else WORKS)

    release_all("1.0.0")
    laptop = nightly(getattr(internet, client)(*NAMES))
    green, red = green_then_red(recorded, tmp_path, lambda: release_all("2.0.0", NAMES[culprit]))
    release_all("2.1.0")

    replay = laptop.repro(red, *TRUST)
    assert (replay["verdict"], replay["unrecorded_requests"]) == ("same", [])
    ecosystem = "npm" if client == "npm" else "pypi"
    assert replay["packages"] == [
        {"ecosystem": ecosystem, "name": name, "version": "2.0.0"} for name in NAMES
    ]
    found = laptop.tfci("diff", "--json", green, red).json["differences"]
    packages = [(each["name"], each["a"], each["b"]) for each in found if each["kind"] == "package"]
    assert packages == [(name, "1.0.0", "2.0.0") for name in NAMES]

    report = why(laptop, green, red, *TRUST)
    assert causes(report) == [("package", NAMES[culprit])]
    assert (report["causes"][0]["good"], report["causes"][0]["bad"]) == ("1.0.0", "2.0.0")
    assert report["trials"] <= 10
    assert laptop.repro(red, "--live", *TRUST, code=0)["verdict"] == "different"


@pytest.mark.parametrize(
    "clone", ["git clone -q", "git clone -q --depth=1", "git -c protocol.version=0 clone -q"]
)
def test_why_names_the_commit_of_a_second_repository(recorded, internet, nightly, tmp_path, clone):
    url, other = internet.repository("other")
    laptop, commits = nightly(f"{clone} {url} $HOME/got"), []

    def move_on():
        for number in range(8):
            other.write({"says.txt": BREAKS if number >= 3 else WORKS, "number": str(number)})
            commits.append(other.commit(f"Change {number}"))

    green, red = green_then_red(recorded, tmp_path, move_on)
    other.write({"says.txt": WORKS}).commit("Mend it")

    replay = laptop.repro(red, *TRUST)
    assert replay["verdict"] == "same"
    assert replay["repositories"] == [{"url": url, "commit": commits[-1]}]
    found = laptop.tfci("diff", "--json", green, red).json["differences"]
    assert [(d["name"], d["b"]) for d in found if d["kind"] == "repository"] == [(url, commits[-1])]

    report = why(laptop, green, red, *TRUST)
    assert causes(report) == [("repository", url)]
    (cause,) = report["causes"]
    assert (cause["good"], cause["bad"], cause["commits"]) == (*commits[2:4], [commits[3]])
    assert "Change 3" in cause["details"][0]
    assert laptop.repro(report["failing_run"], *TRUST)["verdict"] == "same"


def test_why_finds_the_branch_that_the_job_uses_and_goes_on_after_a_stop(
    recorded, internet, nightly, tmp_path
):
    url, other = internet.repository("other")
    other.git("branch", "next")
    nightly(f"git clone -q {url} $HOME/got && git -C $HOME/got checkout -q next")
    green = recorded.run("check")["id"]
    other.commit("Harmless")
    other.git("checkout", "-q", "next")
    culprit = other.write({"says.txt": BREAKS}).commit()
    other.commit()
    other.git("checkout", "-q", "main")
    red = recorded.run("check", code=1)["id"]

    stopped = why(recorded, green, red, "--max-trials=5", code=1)
    assert (stopped["conclusion"], stopped["trials"]) == ("unfinished", 5)
    report = why(recorded, green, red)
    assert (report["causes"][0]["bad"], report["resumed"]) == (culprit, 5)


def test_why_names_a_plain_file(recorded, internet, nightly, tmp_path):
    urls = [internet.put(name, WORKS) for name in ("a.txt", "b.txt")]
    laptop = nightly(f"mkdir $HOME/got && curl -fsS --output-dir $HOME/got -O {' -O '.join(urls)}")

    def change():
        internet.put("a.txt", "other"), internet.put("b.txt", BREAKS)

    green, red = green_then_red(recorded, tmp_path, change)
    internet.put("b.txt", WORKS)
    assert laptop.repro(red, *TRUST)["verdict"] == "same"
    assert causes(why(laptop, green, red, *TRUST)) == [("download", urls[1])]


@pytest.mark.parametrize("culprit", ["app", "base"])
def test_a_package_that_the_culprit_only_needs_is_not_blamed(recorded, internet, nightly, culprit):
    """Only the new app takes the new base, and it takes no other if it is the culprit."""
    says = {name: BREAKS if name == culprit else WORKS for name in ("app", "base")}
    internet.release_wheel("base", "1")
    internet.release_wheel("app", "1", needs=["base" if culprit == "app" else "base<2"])
    nightly(internet.pip("app"))
    green = recorded.run("check")["id"]
    internet.release_wheel("base", "2", says["base"])
    internet.release_wheel("app", "2", says["app"], ["base>=2" if culprit == "app" else "base"])
    report = why(recorded, green, recorded.run("check", code=1)["id"])
    assert causes(report) == [("package", culprit)]
    assert [each["name"] for each in report["context"]] == [*({"app", "base"} - {culprit})]


def test_a_commit_that_changes_a_pin_is_named_with_its_package(recorded, internet, nightly):
    internet.release_wheel("lib", "1")
    recorded.write({"pins": "lib==1"})
    nightly(internet.pip("-r pins"))
    green = recorded.run("check")["id"]
    internet.release_wheel("lib", "2", BREAKS)
    recorded.write({"pins": "lib==2"}).commit()
    report = why(recorded, green, recorded.run("check", code=1)["id"])
    assert [kind for kind, _ in causes(report)] == ["commit", "package"]


def test_a_file_that_is_gone_is_never_taken_for_the_failure(recorded, internet, nightly, tmp_path):
    internet.release_wheel("lib", "1")
    laptop = nightly(f"{internet.pip('lib')} 2>/dev/null || echo {BREAKS} >$HOME/got")
    green, red = green_then_red(
        recorded, tmp_path, lambda: internet.release_wheel("lib", "2", BREAKS)
    )
    internet.remove("wheels")
    replay = laptop.repro(red, *TRUST)
    assert replay["verdict"] == "unknown"
    assert "could not be fetched again" in " ".join(replay["verdict_reasons"])
    assert why(laptop, green, red, *TRUST, code=1)["conclusion"] == "unconfirmed"


def test_a_bundle_with_its_downloads_needs_no_server(recorded, internet, nightly, tmp_path):
    internet.release_wheel("one", "1"), internet.release_wheel("two", "1", BREAKS)
    internet.release_tarball("@scope/three", "1.0.0")
    url, _ = internet.repository("other")
    big = internet.put("big.bin", bytes(range(256)) * 8192)
    commands = [internet.pip("one"), internet.uv("two"), internet.npm("@scope/three")]
    laptop = nightly("\n".join([*commands, f"git clone -q {url} ~/a", f"curl -fsSo ~/b {big}"]))
    recorded.run("check", code=1)
    small, whole = recorded.export(tmp_path / "small.zip"), tmp_path / "whole.zip"
    assert recorded.tfci("export", "--downloads", "-o", str(whole)).code == 0
    internet.stop()

    assert sum(each.file_size for each in zipfile.ZipFile(small).infolist()) < 100_000
    lacking = laptop.repro(small, "--offline", *TRUST)
    assert lacking["verdict"] == "unknown"
    assert "its recorded file is not here" in " ".join(lacking["verdict_reasons"])
    for options in ([], ["--offline"]):
        replay = laptop.repro(whole, *options, *TRUST)
        assert (replay["verdict"], replay["unrecorded_requests"]) == ("same", [])
    assert [each["name"] for each in replay["packages"]] == ["@scope/three", "one", "two"]
