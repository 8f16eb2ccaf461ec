"""`tfci dashboard`: its sources, what a site keeps, and what it refuses."""

import io
import json
import os
import pickle
import re
import shutil
import signal
import socket

import fsspec
import pytest
import requests
from support.archives import members, zipped
from support.clones import TRUST
from support.dashboards import REAL_RECORD, build, runs_in, served, site_of, text_of
from support.matrices import matrix, with_release
from support.project import files_containing, finish, wait_until
from support.servers import S3_OWNER, s3_service

from tfci.source.git import GitError


def versions(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {str(path.relative_to(folder)): path.stat().st_mtime_ns for path in files}


def test_by_default_it_shows_this_checkout_where_git_does_not_see_it(ci):
    assert "no runs to show" in ci.tfci("dashboard").err
    record = ci.run("check", code=1)
    assert "1 run(s) (1 new)" in ci.tfci("dashboard").out
    page = ci.root / f"build_output/dashboard/runs/{record['id']}.html"
    assert "error: the sum is wrong" in text_of(page)
    assert ci.git("status", "--porcelain") == ""
    assert "git does not ignore" in ci.tfci("dashboard", "-o", "public").err


def test_it_reads_every_form_that_runs_are_kept_in(ci, laptop, history, tmp_path):
    found = tmp_path / "from CI"
    (found / "deep").mkdir(parents=True)
    bundled, archived, loose = (ci.run("check", code=1) for _ in range(3))
    ci.export(found / "deep/Run.ZIP", bundled["id"])
    ci.export(tmp_path / "inner.zip", archived["id"])
    zipped(found / "artifact.zip", {"inner.zip": (tmp_path / "inner.zip").read_bytes()})
    (found / "shown.json").write_text(json.dumps(loose), encoding="utf-16")
    (found / "copy.json").write_text(json.dumps(bundled))
    shutil.copy(REAL_RECORD.with_name("bundle-format-1.zip"), found)
    old = json.loads(members(found / "bundle-format-1.zip")["record.json"])
    zipped(found / "other.zip", {"a.txt": "no run"})
    (found / "other.json").write_text("{}")
    (found / "._Run.zip").write_text("what macOS leaves")
    in_folder, elsewhere = history.add(1), laptop.run("check", code=1)

    document = build(laptop, found, history.folder.as_uri(), ".")
    ids = {each["id"] for each in (bundled, archived, loose, old, elsewhere)}
    assert (runs_in(laptop), document["skipped"]) == (ids | {in_folder}, [])
    assert "script.log" in members(site_of(laptop) / f"runs/{bundled['id']}.zip")
    assert not files_containing(str(found), site_of(laptop))


def test_staged_and_published_runs_count_once_and_artifacts_stay_out(project, tmp_path):
    (run,) = matrix(with_release(project), "--only", "old,cpu", "--partial")["runs"]
    assert project.tfci("export", "--artifacts", "-o", "build_output").code == 0
    document = build(project, "build_output")
    assert (document["runs"], document["skipped"]) == (1, [])
    bundle = site_of(project) / f"runs/{run['id']}.zip"
    assert not [name for name in members(bundle) if name.startswith("artifacts/")]
    assert f"sha256:{run['artifacts'][0]['sha256']}" in text_of(bundle.with_suffix(".html"))


@pytest.mark.toolchain
def test_a_bucket_with_bundles_and_a_copied_store_also_without_an_account(ci, laptop, tmp_path):
    bundled = ci.run("check", code=1)
    ci.export(tmp_path / "run.zip")
    changed = ci.write({"check.sh": "#!/bin/bash\necho other; exit 4\n"}).run("check", code=1)
    (tmp_path / "s3").mkdir()
    with s3_service(tmp_path / "s3") as endpoint:
        s3 = fsspec.filesystem("s3", endpoint_url=endpoint, use_listings_cache=False, **S3_OWNER)
        s3.mkdir("builds")
        s3.put_file(str(tmp_path / "run.zip"), "builds/ci/run.zip")
        laptop.env |= {"AWS_ENDPOINT_URL": endpoint, "AWS_EC2_METADATA_DISABLED": "true"}
        assert build(laptop, "s3://builds/ci/run.zip")["added"] == 1
        s3.put(str(ci.state), "builds/ci/state", recursive=True)
        assert build(laptop, "s3://builds/ci")["runs"] == 2
        assert build(laptop, "s3://builds/ci/")["added"] == 0
        assert laptop.tfci("dashboard", "s3://builds/cj").refused(2, "nothing at s3://builds/cj")
        s3.put(str(site_of(laptop)), "builds/site", recursive=True)
        replay = laptop.repro(f"s3://builds/site/runs/{changed['id']}.html", *TRUST)
    assert runs_in(laptop) == {bundled["id"], changed["id"]}
    assert (replay["verdict"], replay["steps"][0]["exit_code"]) == ("same", 4)


def test_each_bad_file_is_reported_and_skipped_until_it_is_mended(project, history):
    good, cut, linked = history.add(1), history.add(2), history.add(3)
    whole = (history.folder / cut / "record.json").read_bytes()
    (history.folder / cut / "record.json").write_bytes(whole[:500])
    (history.folder / linked / "script.log").unlink()
    (history.folder / linked / "script.log").symlink_to(REAL_RECORD)
    odd = [{"id": "../../x"}, {"seconds": float("nan")}, {"started": "soon"}, {"format": 99}]
    for changes in [*odd, {"steps": []}, {"date": "<b>"}, {"seconds": 10**400}]:
        history.add(4, **changes)
    bundle = zipped(io.BytesIO(), {"bundle.json": '{"format": 1}', "record.json": whole}).getvalue()
    (history.folder / "cut.zip").write_bytes(bundle[:-30])
    (history.folder / "flipped.zip").write_bytes(bundle.replace(b"Change 2", b"Change 3"))
    (history.folder / "empty.json").touch()

    result = project.tfci("dashboard", str(history.folder), "-o", str(site_of(project)))
    assert (result.code, result.err.count("warning: skipped"), runs_in(project)) == (0, 12, {good})
    assert f"{cut}/record.json as a record: it is cut short" in result.err
    assert "12 files could not be read" in text_of(site_of(project) / "index.html")
    (history.folder / cut / "record.json").write_bytes(whole)
    assert (len(build(project, history.folder)["skipped"]), runs_in(project)) == (11, {good, cut})


def test_of_a_log_past_the_limit_the_site_has_the_end_and_says_so(project, history):
    run = history.add(1)
    with (history.folder / run / "script.log").open("wb") as log:
        log.seek(1 << 30)
        log.write(b"\nthe end\n")
    build(project, history.folder)
    kept = members(site_of(project) / f"runs/{run}.zip")["script.log"]
    assert kept == b"tfci: this log was over 1 GB, so the dashboard has only its end\nthe end\n"


def test_an_error_in_another_process_keeps_its_words_and_exit_code(tmp_path):
    raised = GitError(tmp_path, "no space")
    got = pickle.loads(pickle.dumps(raised))
    assert (got.message, got.hint, got.exit_code) == (raised.message, raised.hint, 125)


def test_a_build_writes_only_what_a_new_run_changes(project, history):
    red, other = history.add(5, "failed"), history.add(5, envs="py312")
    build(project, history.folder)
    before = versions(site_of(project))
    os.utime(history.folder / other / "record.json")
    assert build(project, history.folder)["added"] == 0
    assert {name for name, _ in versions(site_of(project)).items() - before.items()} == {
        "tfci-catalog.json"
    }
    assert "No green run came before" in text_of(site_of(project) / f"runs/{red}.html")

    green = history.add(4)
    build(project, history.folder)
    changed = {name for name, _ in versions(site_of(project)).items() - before.items()}
    assert {name for name in changed if name.startswith("runs/")} == {
        *(f"runs/{green}.html", f"runs/{green}.zip", f"runs/{red}.html", f"runs/{red}.diff.html"),
        f"runs/{red}.since-{green}.html",
    }
    assert not [name for name in changed if "py312" in name]


def test_a_site_keeps_its_runs_until_it_is_told_to_drop_them(project, history):
    old, gone = history.add(1, log=os.urandom(1 << 20)), history.add(2, "failed", envs="py9")
    recent = project.run("--", "true")["id"]
    build(project, history.folder, ".")
    (site_of(project) / "CNAME").write_text("mine")
    shutil.rmtree(history.folder / gone)
    assert (build(project)["removed"], runs_in(project)) == (0, {old, gone, recent})
    assert build(project, history.folder, ".", "--prune")["removed"] == 1
    assert build(project, history.folder, "--days", 30)["removed"] == 1
    assert {
        part for name in versions(site_of(project)) for part in (old, gone) if part in name
    } == set()
    assert (build(project, history.folder)["added"], runs_in(project)) == (1, {old, recent})
    assert (site_of(project) / "CNAME").read_text() == "mine"


@pytest.mark.parametrize("catalog", ["", '{"design": "another tfci"}', "[1]"])
def test_a_site_is_made_again_from_its_own_bundles(project, history, catalog):
    history.add(1, tests={"//a": "passed"})
    history.add(2, "failed", tests={"//a": "failed"})
    build(project, history.folder)
    site = site_of(project)

    def written():
        return {
            path: re.sub("<time.*</time>", "", path.read_text()) for path in site.rglob("*.html")
        }

    pages = written()
    for path in [*pages, *site.glob("tests/*")]:
        path.unlink()
    (site / "tfci-catalog.json").write_text(catalog)
    assert build(project)["runs"] == 2
    assert written() == pages


def test_a_finished_run_replaces_its_running_copy_and_not_the_reverse(project, history):
    running = history.add(1, "running")
    build(project, history.folder / running)
    build(project, history.folder / history.add(1, "failed", id=running))
    os.utime(history.folder / running / "record.json")
    build(project, history.folder / running)
    assert "<title>Failed" in (site_of(project) / f"runs/{running}.html").read_text()


def test_an_interrupted_build_of_many_runs_ends_its_processes_and_is_taken_up(project, history):
    ids = {history.add(day, "failed" if day % 9 else "passed") for day in range(1, 451)}
    site = site_of(project)
    building = project.start("dashboard", str(history.folder), "-o", str(site))
    wait_until(lambda: runs_in(project))
    building.send_signal(signal.SIGTERM)
    assert finish(building).refused(130, "interrupted")  # it waits for all that hold its pipes
    both = [project.start("dashboard", str(history.folder), "-o", str(site)) for _ in range(2)]
    assert [finish(each).code for each in both] == [0, 0]
    listed = "".join(path.read_text() for path in site.glob("cells/*"))
    assert all(f"runs/{each}.html" in listed for each in ids)
    assert (len([*site.glob("cells/*")]), len([*site.glob("runs/*.diff.html")])) == (3, 392)
    assert [path.name for path in site.rglob(".*")] == [".tfci.lock"]


def test_bad_arguments_change_nothing(project, history, tmp_path):
    history.add(1)
    project.write({"docs/index.html": "mine"})
    refusals = {
        ("nowhere", "-o", "new"): "no file or folder nowhere",
        ("-o", "docs"): "would replace its index.html",
        ("-o", "docs/index.html"): "is not a folder",
        ("-o", "s3://bucket/site"): "takes a folder",
        ("docs", "-o", "docs", "--prune"): "in the dashboard's own folder",
        ("ftp://127.0.0.1/runs",): "cannot use ftp://",
        ("--port", "80"): "is for --serve",
        ("--serve", "--port", "70000"): "invalid port",
    }
    for arguments, words in refusals.items():
        assert project.tfci("dashboard", *arguments).refused(2, words)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert project.tfci("dashboard", "--serve", "--port", port).refused(2, "already in use")
    assert {*versions(project.root)} == {"ci/jobs.yaml", "docs/index.html"}


def test_the_server_gives_only_the_sites_files_and_only_under_its_own_name(project, history):
    history.add(1)
    with served(project, history.folder, "-o", site_of(project)) as url, requests.Session() as web:
        web.trust_env = False
        (site_of(project) / "link.json").symlink_to(REAL_RECORD)
        assert url.startswith("http://127.0.0.1:")
        assert web.get(url).ok
        for path in ("runs/", ".tfci.lock", "link.json", "%2e%2e/project/ci/jobs.yaml", "%00"):
            assert web.get(url + path).status_code == 404
        assert web.get(url, headers={"Host": "other.example"}).status_code == 403
