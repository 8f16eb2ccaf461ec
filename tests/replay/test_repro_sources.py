"""Everything that `tfci repro` takes, and what it says of input that will not do."""

import base64
import json
import os
import re
from pathlib import Path

import fsspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.archives import members, zipped
from support.clones import PASSES, TRUST, push
from support.project import REPOSITORY
from support.servers import S3_OWNER, s3_service, web_folder

from tfci.model import repro_line
from tfci.model.configured import Step
from tfci.model.recipe import Recipe

FIXTURES = REPOSITORY / "tests/fixtures"


def recipe_in(word):
    return repro_line.recipe_in(repro_line.inflate(repro_line.WORD.fullmatch(word.encode())))


def test_a_run_starts_and_ends_with_its_line(ci):
    ci.git("remote", "set-url", "origin", "https://me:hunter2-pw@example.com/a.git")
    env = {"TFCI": "py311", "TFCI_NOTE": "kept", "TFCI_API_TOKEN": "t0ken-value"}
    result = ci.tfci("run", "check", **env)
    lines, record = result.out.splitlines(), ci.tfci("show", "--json").json
    assert lines[-1] == f"tfci repro {result.word}"
    assert (ci.root / "build_output/script.log").read_text().splitlines()[-1] == lines[-1]
    assert re.fullmatch(r"tfci1\.[\w-]+", result.word)

    first, last = recipe_in(lines[2].removeprefix("tfci repro ")), recipe_in(result.word)
    assert (first.outcome, last.outcome.status, last.outcome.exit_code) == (None, "failed", 3)
    assert (last.job, last.envs, last.date) == ("check", ("py311",), record["date"])
    assert last.source.remote == "https://example.com/a.git"
    assert [last.source.commit, last.source.tree] == ci.git("rev-parse", "@", "@^{tree}").split()
    assert last.overrides == {"TFCI_NOTE": "kept", "TFCI_API_TOKEN": "<secret:TFCI_API_TOKEN>"}


def test_a_checkouts_own_run_needs_no_consent_in_any_form(ci, tmp_path):
    word, record = ci.tfci("run", "check").word, ci.tfci("show", "--json").json
    for source in (record["id"][:6], word, ci.export(tmp_path / "b.zip", record["id"])):
        replay = ci.repro(source)
        assert (replay["verdict"], replay["differences"]) == ("same", [])
        assert (replay["replay"]["of"], replay["replay"]["foreign"]) == (record["id"], False)
    assert ci.repro("last")["verdict"] == "same"


def test_a_record_a_bundle_an_artifact_and_their_urls_all_replay(ci, laptop, tmp_path):
    record = ci.run("check", code=1)
    site = tmp_path / "site"
    bundle = Path(ci.export(site / "bundle.zip"))
    (site / "saved.json").write_text(json.dumps(record, sort_keys=True), encoding="utf-8-sig")
    artifact = zipped(site / "artifact.zip", {"a.whl": "PK", "out/b.zip": bundle.read_bytes()})
    in_a_folder = {f"folder/{name}": content for name, content in members(bundle).items()}
    rezipped = zipped(site / "rezipped.zip", in_a_folder)
    with web_folder(site) as (url, _):
        sources = [bundle, site / "saved.json", artifact, rezipped, bundle.as_uri()]
        for source in (*sources, f"{url}/bundle.zip?signature=1", f"{url}/saved.json"):
            assert laptop.repro(source, *TRUST)["verdict"] == "same", source
        assert laptop.tfci("show", f"{url}/bundle.zip", "--json").json == record
        missing = laptop.tfci("repro", f"{url}/gone.zip?signature=s3cr3t")
    assert missing.refused(2, "gone.zip answers 404")
    assert "s3cr3t" not in missing.err
    assert laptop.tfci("repro", f"{url}/bundle.zip").refused(125, "Connection refused")


def test_a_bundle_in_a_bucket_replays_without_an_account(ci, laptop, tmp_path, toolchain_cache):
    ci.run("check", code=1)
    with s3_service(tmp_path) as endpoint:
        bucket = fsspec.filesystem("s3", endpoint_url=endpoint, **S3_OWNER)
        bucket.mkdir("runs")
        bucket.put(ci.export(tmp_path / "b.zip"), "runs/b.zip")
        laptop.env |= {"AWS_ENDPOINT_URL": endpoint, "AWS_EC2_METADATA_DISABLED": "true"}
        assert laptop.repro("s3://runs/b.zip", *TRUST)["verdict"] == "same"
        assert laptop.tfci("repro", "s3://runs/none.zip").refused(2, "not a file")
    assert laptop.tfci("repro", "gs://runs/b.zip").refused(2, "`gs` extra")


def test_a_log_replays_however_it_was_decorated(ci, laptop, tmp_path):
    lines = ci.tfci("run", "check").out.splitlines()
    prefix = "job\tstep\t2026-07-10T21:55:22.5544696Z \x1b[36m"
    decorated = "".join(f"{prefix}{line}\x1b[0m\r\n" for line in lines)
    (tmp_path / "log").write_bytes(b"\xef\xbb\xbf\xff" + decorated.encode())
    archive = zipped(tmp_path / "logs.zip", {"0_job.txt": decorated, "job/3_step.txt": decorated})
    as_json = "".join(json.dumps({"log": f"{line}\n"}) + "\n" for line in lines)
    for source, text in (
        (tmp_path / "log", None),
        (archive, None),
        ("-", as_json),
        (lines[-1], None),
    ):
        assert laptop.repro(source, *TRUST, text=text)["verdict"] == "same", source
    # A worker that died printed only the first line.
    assert laptop.repro("-", *TRUST, text="\n".join(lines[:4]))["verdict"] == "unknown"


def test_of_several_runs_in_a_log_the_last_failure_is_taken(ci, laptop):
    push(ci.jobs(check=["./check.sh"], fine=["./fine.sh"]), {"fine.sh": PASSES})
    log = ci.tfci("run", "check").out + ci.tfci("run", "fine").out
    chosen = laptop.tfci("repro", "-", "--dry-run", "--json", text=log)
    assert chosen.json["job"] == "check"
    assert "has 2 runs (of check, fine)" in chosen.err
    assert laptop.repro("-", "--job", "fine", *TRUST, code=0, text=log)["verdict"] == "same"
    assert laptop.tfci("repro", "-", "--job", "x", text=log).refused(2, "no run of the job 'x'")


def test_a_replay_needs_no_checkout(ci, laptop):
    word, nowhere = ci.tfci("run", "check").word, laptop.at(Path(laptop.env["HOME"]))
    replay = nowhere.repro(word, *TRUST)
    assert replay["verdict"] == "same"
    assert nowhere.tfci("show", "--json").json["id"] == replay["id"]
    assert nowhere.tfci("repro", word, "--here").refused(2, "--here needs a checkout")


def test_a_line_leaves_out_what_is_too_long_and_says_so(ci, laptop):
    word = ci.tfci("run", "check", "--pass-env=BIG", BIG=base64.b64encode(os.urandom(9000))).word
    assert len(word) <= repro_line.MAX_WORD_LENGTH
    assert "passed_env were too long" in laptop.tfci("repro", word, "--dry-run").err


@pytest.mark.parametrize(
    ("damage", "expected"),
    [
        (lambda word: f"tfci repro {word[:-12]}".encode(), "cut short or damaged"),
        (lambda word: f"{word[:80]}\n{word[80:]}".encode(), "on one line"),
        (lambda word: word.replace("tfci1.", "tfci2.").encode(), "needs a newer tfci"),
        (lambda word: b"make: *** [all] Error 1\n", "has nothing in it that tfci can replay"),
        (lambda word: b"", "has nothing in it that tfci can replay"),
        (lambda word: word.encode("utf-16"), "UTF-16"),
        (lambda word: b'{"job": "check", "envs": [', "cut short or damaged"),
        (lambda word: b'{"format": 2}', "needs a newer tfci"),
        (lambda word: b"PK\x03\x04" + os.urandom(500), "cut short or damaged"),
    ],
)
def test_input_that_will_not_do_gets_a_clear_error(project, damage, expected):
    project.write({"input": damage((FIXTURES / "repro-line-format-1.txt").read_text().split()[2])})
    result = project.tfci("repro", "--json", "input")
    assert result.refused(2, expected)
    assert result.json["error"]["hint"]


@given(st.text(), st.dictionaries(st.text(), st.text()), st.binary(max_size=8))
def test_any_recipe_survives_the_line_and_what_follows_it(text, overrides, following):
    recipe = Recipe(job=text, steps=(Step(name=text, run=text),), overrides=overrides, id="0" * 30)
    word = repro_line.pack(recipe).encode() + following
    assert repro_line.recipe_in(repro_line.inflate(repro_line.WORD.match(word))) == recipe
