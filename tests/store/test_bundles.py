"""`tfci export`, and unpacking what may not have come from it."""

import json
import stat
import zipfile
from pathlib import Path

import pytest
from support.archives import members, zipped
from support.clones import TRUST, contents
from support.project import REPOSITORY, files_containing

FIXTURES = REPOSITORY / "tests/fixtures"


def rewritten(path, changes):
    return zipped(path, members(path) | changes)


def test_a_bundle_has_the_record_the_log_and_on_request_the_artifacts(ci, laptop, tmp_path):
    record = ci.run("--", "bash", "-c", "echo hi; echo made > $TFCI_OUTPUT_DIR/a.txt")
    exported = ci.tfci("export", "--json", "-o", f"{tmp_path}/out/").json
    assert exported["file"] == f"{tmp_path}/out/tfci-{record['id']}.zip"
    assert list(members(exported["file"])) == ["bundle.json", "record.json", "script.log"]
    assert laptop.tfci("show", exported["file"], "--log").out == "hi\n"
    assert ci.tfci("export", "--artifacts", "-o", exported["file"]).code == 0
    assert members(exported["file"])["artifacts/a.txt"] == b"made\n"


def test_a_bundle_holds_no_other_runs_commits_and_no_secret(ci, laptop, tmp_path):
    ci.git("checkout", "--quiet", "-b", "private")
    private = ci.write({"plans": "private"}).commit()
    ci.run("--", "true")
    ci.git("checkout", "--quiet", "main")
    shared = ci.write({"work": "shared"}).commit()
    ci.run("--pass-env=API_TOKEN", "--", "env", API_TOKEN="t0ken-value")
    bundle = members(ci.export(tmp_path / "b.zip"))
    assert not any(b"t0ken-value" in content for content in bundle.values())
    laptop.git("index-pack", "--stdin", stdin=bundle["source.pack"])
    known = laptop.git("cat-file", "--batch-all-objects", "--batch-check")
    assert shared in known
    assert private not in known


def test_the_replay_of_a_bundle_can_be_exported_and_replayed_in_turn(ci, laptop, tmp_path):
    ci.write({"note": "uncommitted"}).run("--", "cat", "note")
    laptop.repro(ci.export(tmp_path / "first.zip"), *TRUST, code=0)
    second = laptop.export(tmp_path / "second.zip")
    assert laptop.tfci("clean", "--caches").code == 0
    assert laptop.tfci("repro", "last").refused(2, "--allow host")
    assert ci.repro(second, *TRUST, code=0)["verdict"] == "same"


@pytest.mark.parametrize("name", ["../../escaped", "artifacts/../../../escaped", "/tmp/escaped"])
def test_a_member_that_leads_out_is_refused(ci, laptop, tmp_path, name):
    ci.run("check", code=1)
    bundle = rewritten(ci.export(tmp_path / "b.zip"), {name: "ESCAPED"})
    assert laptop.tfci("repro", bundle, *TRUST).refused(2, "leads out of its folder")
    assert files_containing("ESCAPED", tmp_path / "laptop") == []


def test_a_link_in_a_bundle_comes_out_as_a_plain_file(ci, laptop, tmp_path):
    ci.run("check", code=1)
    link = zipfile.ZipInfo("artifacts/home")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    bundle = rewritten(ci.export(tmp_path / "b.zip"), {link: laptop.env["HOME"]})
    assert laptop.tfci("show", bundle).code == 0
    (unpacked,) = Path(laptop.env["XDG_CACHE_HOME"]).rglob("artifacts/home")
    assert not unpacked.is_symlink()
    through = rewritten(bundle, {"artifacts/home/.bashrc": "ESCAPED"})
    assert laptop.tfci("show", through).refused(2, "cannot read")
    assert contents(Path(laptop.env["HOME"])) == {}


def test_a_bundle_that_would_unpack_past_the_limit_is_refused(ci, laptop, tmp_path):
    ci.run("check", code=1)
    with zipfile.ZipFile(ci.export(tmp_path / "b.zip"), "a") as archive:
        archive.writestr("artifacts/huge", "x")
        archive.getinfo("artifacts/huge").file_size = 5 << 30
    assert laptop.tfci("show", archive.filename).refused(2, "more than 4 GB")


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"bundle.json": '{"format": 2}'}, "needs a newer tfci"),
        ({"record.json": '{"format": 1, "job"'}, "cut short or damaged"),
        ({"source.pack": "PACK nonsense"}, "source is damaged"),
    ],
)
def test_a_damaged_bundle_is_refused(ci, laptop, tmp_path, changes, expected):
    ci.run("check", code=1)
    bundle = rewritten(ci.export(tmp_path / "b.zip"), changes)
    assert laptop.tfci("repro", bundle, *TRUST).refused(2, expected)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("source.remote", "--upload-pack=touch owned"),
        ("source.remote", "ext::sh -c touch% owned"),
        ("source.commit", "--output=owned"),
        ("source.submodules", [{"path": "../../owned", "source": {}}]),
        ("root", "../.."),
        ("id", "--help"),
        ("artifact_globs", ["../../*"]),
        ("variables", {"A=B": ""}),
        ("steps", []),
    ],
)
def test_a_record_whose_words_would_act_is_refused(ci, laptop, key, value):
    record = ci.run("check", code=1)
    outer, _, name = key.rpartition(".")
    (record[outer] if outer else record)[name] = value
    laptop.write({"r.json": json.dumps(record)})
    assert laptop.tfci("repro", "r.json", *TRUST).refused(2, "it has an invalid")


def test_a_stored_bundle_of_format_1_replays_with_nothing_else(project):
    bundle = FIXTURES / "bundle-format-1.zip"
    replay = project.repro(bundle, *TRUST)
    assert (replay["verdict"], replay["job"]) == ("same", "check")
    assert "uncommitted" in project.tfci("show", str(bundle), "--log").out


def test_a_stored_line_and_record_of_format_1_give_a_plan(project):
    line = project.repro(FIXTURES / "repro-line-format-1.txt", "--dry-run", "--failed", code=0)
    assert (line["job"], line["envs"]) == ("pycpp", ["py311", "linux_x86"])
    assert line["replay"]["only"][0]["patterns"] == [
        "-//runtime/...",
        "//runtime/cpu:cpu_device_test",
    ]
    record = project.repro(FIXTURES / "record-format-1.json", "--dry-run", code=0)
    assert record["sandbox"]["limits"]["memory"] == 4 << 30
    assert record["replay"]["dropped"] == ["the secret API_TOKEN"]
