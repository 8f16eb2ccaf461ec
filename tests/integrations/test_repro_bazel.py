"""Replays of builds with the locked Bazel and compiler."""

import shutil
from pathlib import Path

import pytest
from support.checkouts import SMALL_TESTS, edit, statuses
from support.clones import TRUST, another_user, contents, push, push_to_new_remote
from support.searches import causes
from support.servers import remote_executor, web_folder

BROKEN_TEST = "//runtime/math:product_test"
BROKEN_FILE = "runtime/math/product_test.cc"


@pytest.fixture(scope="module")
def pushed(repository_copy):
    for link in (".venv", "tfci"):
        (repository_copy.root / link).unlink()
    return push_to_new_remote(repository_copy.write({".gitignore": "user.bazelrc\n"}))


@pytest.fixture
def a(pushed, toolchain_cache):
    """Clone A, on the host. It stays warm between tests."""
    first = pushed.git("rev-parse", "HEAD")
    yield pushed.at(pushed.root)
    pushed.git("reset", "--quiet", "--hard", first)
    pushed.git("clean", "--quiet", "--force", "-dx")
    pushed.git("push", "--quiet", "--force", "origin", "HEAD")


@pytest.fixture
def b(a, toolchain_cache, tmp_path):
    made = another_user(a, tmp_path / "b")
    made.env["XDG_CACHE_HOME"] = str(toolchain_cache)
    return made


@pytest.fixture
def docker(engine, a, b):
    a.env["DOCKER_HOST"] = b.env["DOCKER_HOST"] = engine.address
    a.env["TFCI_DOCKER_ARGS"] = "--network none"


def break_a_test(project):
    return edit(project, BROKEN_FILE, "== 6", "== 7")


def failures(record):
    return [label for label, status in statuses(record).items() if status != "passed"]


def test_an_uncommitted_failure_replays_from_its_bundle_and_is_fixed_here(docker, a, b, tmp_path):
    assert failures(break_a_test(a).run("pycpp", code=1)) == [BROKEN_TEST]
    bundle = a.export(tmp_path / "site/run.zip")
    b.write({"another": "commit"}).commit()
    b.write({"another": "stashed"}).git("stash", "--quiet")
    b.write({"another": "dirty", "untracked": "", "user.bazelrc": "build --nonsense"})
    before = contents(b.root)

    with web_folder(tmp_path / "site") as (url, _):
        for source in (bundle, f"{url}/run.zip"):
            replay = b.repro(source, "--yes")
            assert (replay["verdict"], failures(replay)) == ("same", [BROKEN_TEST])
            assert (replay["sandbox"]["kind"], replay["differences"]) == ("docker", [])
            assert len(replay["tests"]) == len(SMALL_TESTS)
            assert not any(test["cached"] for test in replay["tests"])
    fixed = b.repro(bundle, "--yes", "--here", "--failed", code=0)
    assert (fixed["verdict"], statuses(fixed)) == ("different", {BROKEN_TEST: "passed"})
    assert f"changed: {BROKEN_FILE}" in fixed["differences"][1]["details"]
    assert contents(b.root) == before


def test_a_committed_failure_replays_from_the_end_of_its_log_or_its_events(docker, a, b):
    push(break_a_test(a), {})
    events = "--build_event_json_file=$O/json --build_event_binary_file=$O/binary"
    a.env["TFCI_BAZEL_COMMON_ARGS"] = events.replace("$O/", "user.bazelrc.")
    last_lines = "\n".join(a.tfci("run", "pycpp").out.splitlines()[-20:])
    replay = b.repro("-", "--yes", "--failed", text=last_lines)
    assert (replay["verdict"], statuses(replay)) == ("same", {BROKEN_TEST: "failed"})

    from_events = b.repro(a.root / "user.bazelrc.json", "--yes")
    assert (from_events["verdict"], failures(from_events)) == ("unknown", [BROKEN_TEST])
    assert "failed in both, but how the original failed is not" in from_events["verdict_reasons"][0]
    assert b.repro(a.root / "user.bazelrc.binary", "--dry-run", code=0)["job"] == "pycpp"


def test_failed_skips_calls_that_passed_and_covers_what_did_not_build(docker, a):
    rule = 'genrule(name = "{0}", outs = ["{0}.out"], cmd = "{1}")'
    build = [rule.format("bad", "echo error: no; false"), rule.format("good", "touch $@")]
    script = "bazel test //runtime/math:all; bazel test -k -- //probe:all //runtime/math:all"
    a.write({"probe/BUILD": "\n".join(build)}).run("--", "bash", "-c", script, code=1)
    original = a.tfci("show", "--json").json["id"]
    replay = a.repro(original, "--failed")
    assert (replay["verdict"], replay["tests"]) == ("same", [])
    assert [call["targets"][-1] for call in replay["bazel_calls"]] == ["//probe:bad"]
    a.write({"probe/BUILD": rule.format("bad", "touch $@")})
    assert a.repro(original, "--failed", "--here", code=0)["status"] == "passed"


def test_bisect_runs_only_the_failing_test_and_skips_a_commit_that_does_not_compile(a):
    a.env["TFCI"] = "py311,linux_x86"
    first = a.git("rev-parse", "HEAD")
    broken = edit(a, "runtime/math/math.cc", "a * b;", "a * b").commit()
    edit(a, "runtime/math/math.cc", "a * b", "a * b;").commit()
    culprit = break_a_test(a).commit()
    report = a.tfci("bisect", "pycpp", "--json", "--repeat=1", "--good", first).json
    assert causes(report) == [("commit", culprit)]
    assert {run["result"] for run in report["runs"] if run["commit"] == broken} == {"skip"}
    trial = a.tfci("show", "--json", report["passing_run"]).json
    assert statuses(trial) == {BROKEN_TEST: "passed"}


def test_repeat_takes_no_result_from_bazels_cache(a):
    last = a.run("pycpp", "--repeat=2", TFCI="py311,linux_x86")
    assert [test["cached"] for test in last["tests"]] == [False] * len(SMALL_TESTS)


def test_local_settings_are_named_by_a_run_and_excluded_from_a_replay(a):
    command = 'echo "<$USE_BAZEL_VERSION>"; bazel build //probe:all'
    rule = 'genrule(name = "a", outs = ["o"], cmd = "echo local:$${RC-}$${HOME_RC-}; touch $@")'
    push(
        a.jobs(j={"steps": [command], "pass_env": ["HOME", "USE_BAZEL_VERSION"]}),
        {"probe/BUILD": rule},
    )
    a.env["TFCI"] = "py311,linux_x86"
    clean = a.run("j")
    assert clean["local_settings"] == []

    a.write({"user.bazelrc": "build --action_env=RC=stale"})
    home_rc = Path(a.env["HOME"], ".bazelrc")
    home_rc.write_text("build --action_env=HOME_RC=home")
    a.env["USE_BAZEL_VERSION"] = "5.0.0"
    local = a.run("j")
    assert "local:stalehome" in a.log()
    assert sorted(local["local_settings"]) == ["USE_BAZEL_VERSION", "user.bazelrc", "~/.bazelrc"]

    assert a.repro(clean["id"], "--here", code=0)["local_settings"] == []
    log = a.tfci("show", "--log").out
    assert log.startswith("<>\n")
    assert "local:\n" in log
    assert "user.bazelrc, which is not recorded" in a.tfci("repro", local["id"], "--dry-run").err
    home_rc.unlink()


def test_services_that_are_out_of_reach_do_not_fail_a_replay(docker, a, b):
    push(break_a_test(a), {})
    nowhere = "grpc://127.0.0.1:9"
    options = f"--remote_cache={nowhere} --remote_executor={nowhere} --spawn_strategy=remote"
    options += f" --bes_backend={nowhere} --google_default_credentials --credential_helper=/none"
    rc = f"{(a.root / '.bazelrc').read_text()}build {options}\n"
    word = a.tfci("run", "pycpp").word
    commit = push(a, {".bazelrc": rc})
    result = b.tfci("repro", "--json", word, "--yes", "--failed", "--commit", commit)
    assert (result.code, result.json["verdict"]) == (1, "same"), result.err
    assert "dropped the upload of build events, which an rc file" in result.err


def test_a_remote_run_that_uploaded_replays_locally_and_sends_nothing(a, b, tmp_path):
    script = """#!/bin/bash -e
    bazel build --config=farm //probe:farmed
    echo "build --action_env=FROM_HOME=yes" >> ~/.bazelrc
    cache="--remote_cache=$TFCI_SERVER/cache --remote_upload_local_results"
    bazel build $cache //probe:cached
    $(type -ap bazel | sed -n 2p) --batch --output_user_root=$HOME/root build $cache //probe:by_path
    cp $(bazel info bazel-bin)/probe/{farmed,cached}.out "$TFCI_OUTPUT_DIR"
    if [[ $TFCI_ARTIFACT_FINAL_PYPI_ENABLE == 1 ]]; then
      request="r.Request('$TFCI_SERVER/index', b'x', method='PUT')"
      python3 -c "import urllib.request as r; r.urlopen($request)"
    fi
    """
    rule = 'genrule(name = "{0}", outs = ["{0}.out"], cmd = "echo {0} $${{FROM_HOME-}} > $@")\n'
    build = "".join(rule.format(name) for name in ("farmed", "cached", "by_path"))
    served = tmp_path / "served"
    with web_folder(served) as (url, received):
        with remote_executor(tmp_path) as executor:
            farm = f"build:farm --remote_executor={executor} --strategy=Genrule=remote"
            rc = f"{(a.root / '.bazelrc').read_text()}{farm} --shell_executable=/bin/bash\n"
            push(a, {"release.sh": script, "probe/BUILD": build, ".bazelrc": rc})
            original = a.run("release.sh", TFCI_SERVER=url, TFCI_ARTIFACT_FINAL_PYPI_ENABLE="1")
        assert original["bazel_calls"][0]["actions"]["remote"] == 1
        assert "/index" in received
        assert len(received) > 4
        received.clear()
        shutil.rmtree(served)

        result = b.tfci("repro", "--json", a.export(tmp_path / "run.zip"), *TRUST)
    assert (result.code, received) == (0, []), result.err
    assert (result.json["verdict"], result.json["artifacts"]) == ("same", original["artifacts"])
    assert "remote" not in result.json["bazel_calls"][0]["actions"]
    for dropped in (
        "remote execution",
        "writes to the remote cache",
        "the upload that TFCI_ARTIFACT",
    ):
        assert f"dropped {dropped}" in result.err
