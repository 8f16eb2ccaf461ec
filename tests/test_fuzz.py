"""Whatever a reader is given, it has a result or one clear error, and prints only plain text.

`ci/test tests/test_fuzz.py --hypothesis-profile=long` tries many more inputs, and new ones.
"""

import json
import os
import re
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from support.archives import members, zipped
from support.damage import TEXTS, damaged, spliced
from support.project import REPOSITORY

from tfci.cli import dispatch
from tfci.integrations.bazel.results import BazelResults
from tfci.integrations.reports.junit import read_report
from tfci.integrations.reports.namesakes import distinct_cases
from tfci.model import repro_line
from tfci.model.record import BazelCall, BuildError, Record
from tfci.model.record import TestResult as Result
from tfci.sandbox.docker.args import OPTIONS, mounts, parse_docker_args
from tfci.store.kept_logs import KeptLogs
from tfci.store.runs import RunFolder
from tfci.util import codec, files
from tfci.util.errors import UsageError
from tfci.util.masking import Secrets
from tfci.util.plain_text import PlainStream

FIXTURES = REPOSITORY / "tests/fixtures"
RECORD = json.loads((FIXTURES / "record-format-1.json").read_bytes())
LINE = (FIXTURES / "repro-line-format-1.txt").read_bytes()
RECIPE = json.loads(repro_line.inflate(repro_line.WORD.search(LINE)))
BUNDLE = FIXTURES / "bundle-format-1.zip"
STEERS = re.compile(r"(?m)^\s*::|##(vso|teamcity)?\[|[\x00-\x08\x0b-\x1f\u202e]")
UPSTREAM = b"""\
build_file: "ci/official/wheel.sh"
env_vars { key: "TFCI" value: "py311,linux_x86\\t" }
2026-01-31T01:02:03.4Z ##[group]Run TFCI=py311 ./ci/official/pycpp.sh
env:
  TFCI: py311,no_docker
  TFCI_DOCKER_ARGS: --cpus 1
##[endgroup]
docker pull image
git remote add origin https://example.com/a
git log -1 --format=%H
0123456789012345678901234567890123456789
==TFCI==
declare -x TFCI_A=$'a\\n'
declare -x TFCI_GIT_DIR="/ci/a"
//a:b    FAILED in 1s
"""
LABEL, FILE = {"label": "//a:b"}, {"name": "test.log", "uri": "file:///a"}
EVENTS = [
    {"id": {"started": {}}, "started": {"command": "test", "buildToolVersion": "7.7.1"}},
    {
        "id": {"unstructuredCommandLine": {}},
        "unstructuredCommandLine": {"args": ["--rc_source=/a"]},
    },
    {"id": {"optionsParsed": {}}, "optionsParsed": {"cmdLine": ["--remote_cache=a"]}},
    {"id": {"pattern": {"pattern": ["//..."]}}},
    {"id": {"progress": {}}, "progress": {"stderr": "(01:02:03) ERROR: a\n"}},
    {"id": {"targetConfigured": LABEL}, "configured": {"testSize": "SMALL"}},
    {"id": {"targetCompleted": LABEL}, "completed": {"success": True}},
    {
        "id": {"actionCompleted": LABEL},
        "action": {"failureDetail": {"message": "m"}, "stderr": FILE},
    },
    {
        "id": {"testResult": LABEL},
        "testResult": {
            "status": "FAILED",
            "testAttemptDurationMillis": "5",
            "testActionOutput": [FILE],
        },
    },
    {"id": {"testSummary": LABEL}, "testSummary": {"overallStatus": "INCOMPLETE"}},
    {
        "id": {"buildMetrics": {}},
        "buildMetrics": {"actionSummary": {"runnerCount": [{"name": "a", "count": 1}]}},
    },
    {"id": {"buildFinished": {}}, "finished": {"exitCode": {"code": 3}}, "lastMessage": True},
]

fuzz = settings(suppress_health_check=list(HealthCheck))


@pytest.fixture
def verdicts():
    """Whether each input was accepted. A reader that refuses all, or none, fails its test."""
    noted = []
    yield noted
    assert any(noted) and not all(noted), f"{sum(noted)} of {len(noted)} inputs were accepted"


@pytest.fixture
def tfci(project, monkeypatch, capfd):
    """In this process, which is many times quicker. Returns the exit code."""
    monkeypatch.chdir(project.root)
    monkeypatch.setattr(os, "environ", project.env)
    monkeypatch.setattr(dispatch, "catch_stop_signals", lambda: None)

    def run(*words):
        code = dispatch.execute(words)
        out, err = capfd.readouterr()
        assert code in (0, 2), err
        assert code == 0 or re.search(r"(?ms)^error: .+^hint: .", err)
        assert not STEERS.search(out + err)
        return code

    return run


@fuzz
@example(record=RECORD)
@given(record=damaged(RECORD))
def test_records(tfci, project, verdicts, record):
    project.write({"r.json": json.dumps(record).encode()})
    verdicts.append(tfci("show", "r.json") == 0)
    if verdicts[-1]:
        tfci("repro", "r.json", "--dry-run", "--json")
        tfci("diff", "r.json", str(FIXTURES / "record-format-1.json"))
        files.remove(project.root / "site")
        assert tfci("dashboard", "r.json", "-o", "site") == 0


@fuzz
@example(recipe=RECIPE)
@given(recipe=damaged(RECIPE))
def test_repro_lines(tfci, verdicts, recipe):
    verdicts.append(tfci("repro", repro_line.pack(recipe), "--dry-run") == 0)
    tfci("repro", repro_line.pack(recipe), "--dry-run", "--failed")


@fuzz
@given(text=spliced(UPSTREAM, [b"\\", b"\\x", b"\\777", b'"', b"\n", b"\0"]) | spliced(LINE))
def test_pasted_text(tfci, project, verdicts, text):
    project.write({"log": text})
    verdicts.append(tfci("repro", "log", "--dry-run", "--commit", "1" * 40) == 0)


@fuzz
@example(data=BUNDLE.read_bytes(), name="a", content=b"")
@given(data=spliced(BUNDLE.read_bytes()), name=TEXTS, content=st.binary(max_size=20))
def test_bundles(tfci, project, verdicts, data, name, content):
    project.write({"a.zip": data})
    with suppress(UnicodeError):  # a name that no zip file can have
        zipped(project.root / "b.zip", members(BUNDLE) | {f"artifacts/{name}": content})
        tfci("export", "b.zip", "--artifacts", "-o", "copy.zip")
    verdicts.append(tfci("show", "a.zip", "--log") == 0)


@fuzz
@given(
    text=spliced(
        (REPOSITORY / "ci/jobs.yaml").read_bytes(),
        [b"&a ", b"*a ", b"\n", b'"\\ud800"', b"[", b"!!x "],
    )
)
def test_jobs_files(tfci, project, verdicts, text):
    project.write({"ci/jobs.yaml": text})
    verdicts.append(tfci("list") == 0)


def results_of(events, folder):
    folder.mkdir(exist_ok=True)
    (folder / "1.json").write_text("\n".join(map(json.dumps, events)))
    logs = KeptLogs(RunFolder(folder), Secrets(), lambda: codec.decode(Record, RECORD))
    results = BazelResults(folder, [folder], logs, Secrets())
    results.collect("step")
    results.close()
    return results


@fuzz
@given(events=damaged(EVENTS))
def test_build_events_give_results_that_a_record_can_hold(tmp_path, events):
    results = results_of(events, tmp_path)
    kinds = {BazelCall: results.calls, Result: results.tests, BuildError: results.build_errors}
    for kind, items in kinds.items():
        stored = codec.parse(codec.to_json(items).encode())
        assert [codec.decode(kind, each) for each in stored] == items


def test_those_events_undamaged_have_a_failed_test_and_both_errors(tmp_path):
    results = results_of(EVENTS, tmp_path)
    assert [(test.label, test.status) for test in results.tests] == [("//a:b", "failed")]
    assert [error.message for error in results.build_errors] == ["m", "a"]


VALUES = st.sampled_from([each.example for each in OPTIONS.values()]).flatmap(
    lambda example: spliced(example.encode(), [b",", b"=", b":", b'"', b"9" * 400]).map(os.fsdecode)
)


OPTION_NAMES = st.sampled_from([*OPTIONS, "-v", "-", "--"])


@fuzz
@given(options=st.lists(st.tuples(OPTION_NAMES, VALUES | TEXTS), min_size=1, max_size=3))
def test_docker_arguments(verdicts, options):
    words = " ".join(f"{name} {value}" for name, value in options).split()
    try:
        parsed = parse_docker_args(words)
    except UsageError as error:
        assert error.message.startswith("TFCI_DOCKER_ARGS: ") and error.hint
        verdicts.append(False)
    else:
        verdicts.append(True)
        assert json.loads(json.dumps(parsed.host_config, allow_nan=False)) == parsed.host_config
        assert all(source for source, _ in mounts(words))


REPORT = b'<testsuite><testcase name="a" time="1"><failure>x</failure></testcase></testsuite>'


@fuzz
@example(report=REPORT)
@given(report=spliced(REPORT))
def test_junit_reports(verdicts, report):
    cases = []
    with suppress(ValueError):
        cases = distinct_cases({"r.xml": read_report(report)}, step_passed=True)
    assert all(case.label and case.seconds >= 0 for case in cases)
    verdicts.append(bool(cases))


@given(
    st.lists(
        st.sampled_from([*"#:[ \r\na", "vso", "\x1b[0m", "\x1b", "\u202e"]) | st.text(max_size=2)
    )
)
def test_a_plain_stream_steers_nothing_however_it_is_cut(pieces):
    stream = PlainStream()
    shown = b"".join(stream.feed(piece.encode()) for piece in pieces) + stream.feed(b"", last=True)
    assert not STEERS.search(shown.decode())
