"""`tfci diff`."""

import json

from support.clones import PASSES, push
from support.project import REPOSITORY

FORMAT_1 = REPOSITORY / "tests/fixtures/record-format-1.json"


def differences(project, a, b):
    result = project.tfci("diff", "--json", str(a), str(b))
    assert result.code == 0, result.err
    return result.json["differences"]


def test_paths_and_run_ids_are_no_difference(ci, laptop, tmp_path):
    push(ci, {"ci/envs/e": "CACHE=$HOME/cache:$TFCI_GIT_DIR/x"})
    laptop.git("pull", "--quiet")
    arguments = ("-e", "e", "--pass-env=GITHUB_*", "check")
    ci.run(*arguments, code=1, GITHUB_RUN_ID="1")
    laptop.run(*arguments, code=1, GITHUB_RUN_ID="2")
    bundle = ci.export(tmp_path / "b.zip")
    assert differences(laptop, bundle, "last") == []
    assert "Nothing that tfci records differs" in laptop.tfci("diff", bundle, "last").out


def test_source_then_variables_with_their_lines_then_results(ci):
    push(ci, {"ci/envs/e": "\nTFCI_BAZEL_COMMON_ARGS='-c opt'"})
    red = ci.run("check", code=1, TFCI="e", TFCI_IDLE_SECONDS="5")["id"]
    push(ci, {"check.sh": PASSES}, "Fix [bold]it")
    ci.write({"new": ""}).run("check", TFCI_BAZEL_COMMON_ARGS="-c dbg")
    found = differences(ci, red, "last")
    assert [(each["kind"], each["name"]) for each in found] == [
        ("source", "commit"),
        ("source", "files"),
        ("variable", "TFCI_BAZEL_COMMON_ARGS"),
        ("variable", "TFCI_IDLE_SECONDS"),
        ("step", "step 1"),
    ]
    assert found[1]["details"] == ["changed: check.sh", "only B: new"]
    assert (found[2]["origin_a"], found[2]["details"]) == (
        "ci/envs/e:2",
        ["only A: opt", "only B: dbg"],
    )
    shown = ci.tfci("diff", red, "last").out
    assert "A  -c opt  (from ci/envs/e:2)" in shown
    assert " Fix [bold]it\n" in shown


def test_tools_image_limits_machine_tests_and_artifacts(project):
    other = json.loads(FORMAT_1.read_text())
    next(p for p in other["toolchain"]["conda"] if p["name"] == "bazel")["version"] = "7.9.9"
    other["toolchain"]["conda"][1]["build"] = "rebuilt"
    other["sandbox"] |= {"image_id": "sha256:1", "limits": {"memory": 1 << 30}}
    other["machine"] |= {"cpus": 96, "free_disk": 1, "checkout": "/elsewhere"}
    next(test for test in other["tests"] if test["status"] == "failed")["log"]["tail"] = "Aborted"
    other["artifacts"] = [each | {"sha256": "0" * 64} for each in other["artifacts"]]
    project.write({"other.json": json.dumps(other)})
    found = differences(project, FORMAT_1, "other.json")
    kinds = ["tool", "tool", "image", "limit", "machine", "test", "artifact"]
    assert [each["kind"] for each in found] == kinds
    assert (found[0]["name"], found[5]["details"][-1]) == ("bazel", "only B: Aborted")

    other["steps"][0]["limit_hit"] = "memory"
    project.write({"other.json": json.dumps(other)})
    assert differences(project, FORMAT_1, "other.json")[0]["kind"] == "limit"


def test_a_line_alone_cannot_be_compared(ci, laptop):
    word = ci.tfci("run", "check").word
    assert laptop.tfci("diff", word, word).refused(2, "record is not here")
