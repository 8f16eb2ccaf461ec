"""What a replay gets, and what its verdict says of that."""

import pytest
from support.clones import TRUST
from support.internet import BREAKS, WORKS
from support.searches import causes, why

from tfci.release import provenance
from tfci.store.records import read_record

LONG_AGO = "2020-01-01T00:00:00Z"


def test_a_request_that_was_not_recorded_is_counted(recorded, internet, nightly, tmp_path):
    internet.put("first", WORKS), internet.put("second", WORKS)
    (name := tmp_path / "name").write_text("first")
    nightly(f"curl -fsS {internet.url}/$(<{name})")
    run = recorded.run("check")["id"]
    assert recorded.repro(run, code=0)["verdict"] == "same"
    name.write_text("second")
    replay = recorded.repro(run, code=0)
    assert replay["verdict"] == "unknown"
    assert "1 request got no recorded answer" in replay["verdict_reasons"]
    assert [each["url"] for each in replay["unrecorded_requests"]] == [f"{internet.url}/second"]
    internet.requests.clear()
    assert recorded.repro(run, "--offline")["verdict"] == "unknown"
    assert internet.requests == []


def test_a_request_that_got_several_answers_gets_them_in_turn(recorded, internet, nightly):
    counts = iter(range(100))
    internet.routes["/count"] = lambda handler: handler.answer(b"%d" % next(counts))
    nightly(f"[[ $(curl -fsS {internet.url}/count {internet.url}/count) == 01 ]]")
    assert recorded.repro(recorded.run("check")["id"], code=0)["verdict"] == "same"


def test_a_file_that_changed_under_its_name_is_refused(recorded, internet, nightly, tmp_path):
    url = internet.put("big.bin", b"a" * (2 << 20))
    laptop = nightly(f"curl -fsSo ~/big {url}")
    recorded.run("check")
    bundle = recorded.export(tmp_path / "run.zip")
    internet.put("big.bin", b"b" * (2 << 20))
    replay = laptop.repro(bundle, *TRUST)
    assert replay["verdict"] == "unknown"
    assert "no longer has the recorded hash" in replay["unrecorded_requests"][0]["reason"]


def test_a_green_replay_with_other_versions_says_so(recorded, internet, nightly):
    internet.release_wheel("lib", "1")
    laptop = nightly(internet.pip("lib"))
    first = recorded.tfci("run", "check")
    assert laptop.repro(first.word, *TRUST, code=0)["verdict"] == "same"
    internet.release_wheel("lib", "2")
    of_the_line = laptop.repro(first.word, *TRUST, code=0)
    assert of_the_line["verdict"] == "unknown"
    assert "downloaded other files" in of_the_line["verdict_reasons"][-1]
    live = recorded.repro("last", "--live", code=0)
    assert live["verdict_reasons"] == ["both passed", "the downloads differ in lib"]
    assert laptop.tfci("repro", first.word, "--offline").refused(2, "recorded downloads")
    assert recorded.tfci("repro", "last", "--live", "--offline").refused(2, "opposite")


@pytest.mark.parametrize("client", ["pip", "uv", "npm"])
def test_as_of_run_hides_later_releases_from_a_run_without_a_recording(
    recorded, internet, nightly, client
):
    release = internet.release_tarball if client == "npm" else internet.release_wheel
    release("lib", "1.0.0", time=LONG_AGO), release("lib", "2.0.0", BREAKS)
    laptop = nightly(getattr(internet, client)("lib"))
    trust = dict.fromkeys(("PIP_CERT", "NODE_EXTRA_CA_CERTS"), str(internet.ca))
    red = recorded.tfci("run", "check", TFCI="", **trust)
    release("lib", "2.1.0")
    assert laptop.repro(red.word, *TRUST, code=0, **trust)["verdict"] == "different"
    replay = laptop.tfci("repro", "--json", red.word, "--as-of-run", *TRUST)
    assert (replay.json["verdict"], replay.json["packages"][0]["version"]) == ("same", "2.0.0")
    again = recorded.tfci("repro", "--json", replay.word, *TRUST)
    assert (again.json["verdict"], again.json["packages"][0]["version"]) == ("same", "2.0.0")


def test_as_of_run_says_when_an_index_has_no_times(recorded, internet, nightly):
    internet.release_wheel("lib", "1")
    page = f'<a href="{internet.url}/wheels/lib-1-py3-none-any.whl">lib-1-py3-none-any.whl</a>'
    internet.routes["/simple/lib/"] = lambda handler: handler.answer(page.encode(), "text/html")
    nightly(internet.pip("lib"))
    recorded.run("check", TFCI="", PIP_CERT=str(internet.ca))
    replay = recorded.repro("last", "--as-of-run", code=0)
    assert "cannot hide the later ones" in replay["unrecorded_downloads"][0]


def test_why_with_one_recording_blames_the_downloads_and_not_the_switch(
    recorded, internet, nightly
):
    url = internet.put("a.txt", WORKS)
    nightly(f"curl -fsSo ~/got {url}")
    recorded.env["CURL_CA_BUNDLE"] = str(internet.ca)
    green = recorded.run("check", TFCI="")["id"]
    internet.put("a.txt", BREAKS)
    red = recorded.run("check", code=1)["id"]
    internet.put("a.txt", WORKS)
    assert causes(why(recorded, green, red)) == [("download", "the recorded downloads")]


def test_a_shell_gets_the_recorded_answers(recorded, internet, nightly):
    url = internet.put("a.txt", BREAKS)
    nightly(f"curl -fsSo ~/got {url}")
    run = recorded.run("check", code=1)["id"]
    internet.put("a.txt", WORKS)
    assert BREAKS in recorded.tfci("shell", run, text=f"curl -fsS {url}\n").out


def test_the_dashboard_and_the_provenance_list_them(recorded, internet, nightly, tmp_path):
    url, other = internet.repository("other")
    internet.release_wheel("lib", "1.0")
    laptop = nightly(f"{internet.pip('lib')}; git clone -q {url} ~/other")
    green = recorded.run("check")
    internet.release_wheel("lib", "2.0", BREAKS)
    commit, red = other.commit(), recorded.run("check", code=1)
    internet.release_wheel("lib", "2.1")

    assert recorded.tfci("dashboard", "-o", str(tmp_path / "site")).code == 0
    pages = {path.name: path.read_text() for path in (tmp_path / "site").rglob("*.html")}
    comparisons = {name: page for name, page in pages.items() if "<h1>What changed since" in page}
    assert {*comparisons} == {f"{red['id']}.diff.html", f"{red['id']}.since-{green['id']}.html"}
    (comparison,) = {*comparisons.values()}
    for text in ("Downloaded packages", "<h3>lib</h3>", "<code>2.0</code>", url, commit):
        assert text in comparison
    (page,) = (tmp_path / "site").rglob(f"runs/{red['id']}.html")
    assert laptop.repro(page, *TRUST)["verdict"] == "same"

    record = read_record(recorded.run_folder(red) / "record.json")
    made = provenance.statement(provenance.Artifact(name="a", sha256="0", size=0), record, "r.zip")
    listed = made["predicate"]["buildDefinition"]["resolvedDependencies"]
    assert {"uri": f"git+{url}", "digest": {"gitCommit": commit}} in listed
    (package,) = (each for each in listed if each.get("name") == "lib")
    assert package["annotations"] == {"ecosystem": "pypi", "version": "2.0"}


def test_clean_bounds_the_cache_and_a_replay_fetches_again(recorded, internet, tmp_path):
    urls = [internet.put(name, name.encode() * (2 << 20)) for name in "ab"]
    recorded.commit()
    runs = [recorded.run("--", "curl", "-fsSo", "/dev/null", url) for url in urls]
    assert recorded.tfci("clean", "--max-size=3M").code == 0
    left = [path.name for path in (tmp_path / "cache/tfci/downloads").iterdir()]
    assert left == [runs[1]["downloads"][0]["sha256"]]
    export = ("export", runs[0]["id"], "--downloads", "-o", str(tmp_path))
    assert recorded.tfci(*export).refused(2, "not on this machine")
    assert recorded.repro(runs[0]["id"], code=0)["verdict"] == "same"
    assert recorded.tfci(*export).code == 0
