"""A replay has the recorded variables, date, image and limits, and none of the caller's."""

import json
import shutil

import pytest
from support.clones import TRUST, push
from support.engine import import_image, push_image, running_registry

from tfci.model.paths import Paths


def seen(project):
    printed = project.tfci("show", "--log").out
    return dict(line.partition("=")[::2] for line in printed.splitlines())


def edited(project, record, **changes):
    for key, value in changes.items():
        record[key] = record[key] | value if isinstance(value, dict) else value
    project.write({"../edited.json": json.dumps(record)})
    return "../edited.json"


def test_the_recorded_values_count_and_the_callers_do_not(ci, laptop):
    push(
        ci,
        {"ci/envs/e": "STAMP=$RANDOM$RANDOM\nTFCI_IN_TREE=$TFCI_GIT_DIR/x:$HOME/y\nPATH=/t:$PATH"},
    )
    record = ci.run("--pass-env=CI", "--", "env", TFCI="e", TFCI_NOTE="theirs", CI="true")
    mine = {
        "TFCI": "py39",
        "TFCI_NOTE": "mine",
        "TFCI_MORE": "1",
        "CI": "no",
        "USE_BAZEL_VERSION": "5",
    }
    path = f"/mine:{laptop.env['PATH']}"
    replay = laptop.repro(
        edited(laptop, record, date="2020-02-29"), *TRUST, code=0, **mine, PATH=path
    )
    now = seen(laptop)
    assert (now["STAMP"], now["TFCI_NOTE"], now["CI"]) == (
        record["variables"]["STAMP"],
        "theirs",
        "true",
    )
    assert now["TFCI_RUN_DATE"] == replay["date"] == "2020-02-29"
    assert not {"TFCI_MORE", "USE_BAZEL_VERSION"} & now.keys()
    assert now["TFCI_IN_TREE"] == f"{now['TFCI_GIT_DIR']}/x:{laptop.env['HOME']}/y"
    assert now["PATH"].endswith(f":/t:{path}")
    assert replay["differences"] == []


def test_a_line_is_composed_again_and_tells_if_that_gives_other_values(ci, laptop):
    push(ci, {"ci/envs/steady": "AT=$TFCI_GIT_DIR/$CI", "ci/envs/clock": "STAMP=$RANDOM$RANDOM"})
    given = {"TFCI_NOTE": f"{ci.root}/note", "CI": "true"}
    word = ci.tfci("run", "-e", "steady", "--pass-env=CI", "--", "env", **given).word
    replay = laptop.repro(word, *TRUST, code=0, TFCI_NOTE="mine", TFCI_MORE="1", CI="no")
    now = seen(laptop)
    assert (now["AT"], now["TFCI_NOTE"]) == (f"{now['PWD']}/true", f"{now['PWD']}/note")
    assert ("TFCI_MORE" in now, replay["differences"]) == (False, [])

    (changed,) = laptop.repro(word, *TRUST, "--set=CI=no", code=0)["differences"]
    assert (changed["name"], changed["a"], changed["b"]) == ("CI", "true", "no")

    drifted = laptop.tfci("repro", "--json", ci.tfci("run", "-e", "clock", "check").word, *TRUST)
    assert "the env files now give other values" in drifted.err
    assert drifted.json["differences"][0]["kind"] == "variable"


def test_only_whole_paths_move_to_the_other_machine():
    theirs = Paths(checkout="/home/ci/w", home="/home/ci", search="/usr/bin:/bin")
    ours = Paths(checkout="/clone", home="/me", search="/mine")
    values = {
        "-I/home/ci/w/x --a=/home/ci/.c file:///home/ci/w": "-I/clone/x --a=/me/.c file:///clone",
        "/home/ci2 /mnt/home/ci /home/ci/w2": "/home/ci2 /mnt/home/ci /me/w2",
        "--action_env=PATH=/usr/bin:/bin": "--action_env=PATH=/usr/bin:/bin",
    }
    assert theirs.move_all({value: value for value in values}, ours) == values
    assert theirs.move_all({"PATH": "/home/ci/w/t:/usr/bin:/bin"}, ours) == {
        "PATH": "/clone/t:/mine"
    }


def test_set_changes_one_thing(ci):
    ci.run(
        "--", "bash", "-c", "[[ $TFCI_MODE$EXTRA == goodx ]]", code=1, TFCI_MODE="bad", TFCI_B="1"
    )
    replay = ci.repro("last", "--set", "TFCI_MODE=good", "--set=EXTRA=x", code=0)
    assert replay["verdict"] == "different"
    assert [(d["name"], d["a"], d["b"]) for d in replay["differences"][:2]] == [
        ("EXTRA", None, "x"),
        ("TFCI_MODE", "bad", "good"),
    ]
    assert ci.tfci("repro", "last", "--set", "TFCI_MODE").refused(2, "not NAME=VALUE")
    assert ci.tfci("repro", "last", "--set", "TFCI=py39").refused(2, "cannot change TFCI")
    assert ci.tfci("repro", "last", "--set", "TFCI_IDLE_SECONDS=x").refused(2, "TFCI_IDLE_SECONDS")
    assert ci.tfci("repro", "last", "--failed").refused(2, "Bazel targets that failed")


def test_what_cannot_be_matched_is_listed_before_any_download(ci, laptop, tmp_path):
    record = ci.run("check", code=1)
    shutil.rmtree(tmp_path / "remote.git")
    variables = {
        "TFCI_DOCKER_IMAGE": "far/away",
        "TFCI_DOCKER_ARGS": "--gpus all -m 4t --cpus 4096 --device=/dev/accel0 -v /no/such:/x",
        "TFCI_NVIDIA_SMI_ENABLE": "1",
    }
    sandbox = {"kind": "docker", "image": "far/away", "platform": "linux/s390x"}
    name = edited(laptop, record, variables=variables, sandbox=sandbox, machine={"gpus": ["H100"]})
    result = laptop.tfci("repro", name, "--dry-run", "--json")
    for lack in ("a GPU (H100)", "4096.0 GiB", "emulation", "4096 CPUs", "/dev/accel0", "/no/such"):
        assert lack in result.err
    assert [word.split("=")[0] for word in result.json["sandbox"]["docker_args"]] == [
        "--memory",
        "--cpus",
    ]
    assert result.json["variables"]["TFCI_NVIDIA_SMI_ENABLE"] == "0"
    assert result.json["sandbox"]["platform"] == "linux/s390x"
    assert not (tmp_path / "laptop/cache").exists()


def test_a_run_that_had_a_gpu_goes_as_far_as_it_can_and_gets_no_verdict(ci_in_docker, laptop):
    record = ci_in_docker.run("check", code=1, TFCI_DOCKER_ARGS="--memory 200m")
    if record["machine"]["gpus"]:
        pytest.skip("this machine has a GPU")
    name = edited(laptop, record, variables={"TFCI_DOCKER_ARGS": "--gpus all --memory 200m"})
    replay = laptop.repro(name, "--yes")
    assert (replay["verdict"], replay["steps"][0]["exit_code"]) == ("unknown", 3)
    assert "GPU" in replay["verdict_reasons"][0]
    assert replay["sandbox"]["limits"]["memory"] == 200 << 20


def test_the_recorded_digest_is_used_after_the_tag_has_moved(
    engine, ci_in_docker, laptop, tmp_path
):
    ci = ci_in_docker

    def forget(name):
        for project in (ci, laptop):
            project.tfci("clean")
        engine.api.remove_image(engine.api.inspect_image(name)["Id"], force=True)

    with running_registry(tmp_path) as registry:
        tag = ci.env["TFCI_DOCKER_IMAGE"] = f"{registry}/moving:latest"
        digest = push_image(engine, tag, "old")
        word = ci.tfci(
            "run", "--", "bash", "-c", "echo $IMAGE_NOTE", TFCI_DOCKER_PULL_ENABLE="1"
        ).word
        bundle = ci.export(tmp_path / "b.zip")
        forget(digest)
        push_image(engine, tag, "new")
        engine.api.pull(tag)
        for source in (word, bundle):
            replay = laptop.repro(source, "--yes", code=0)
            assert (replay["sandbox"]["image_digest"], seen(laptop)) == (digest, {"old": ""})
            assert replay["sandbox"]["platform"] == "linux/amd64"

        forget(digest)
        shutil.rmtree(next(tmp_path.glob(f"images/**/revisions/sha256/{digest[-64:]}")))
        assert laptop.tfci("repro", bundle, "--yes").refused(125, "an exact replay is impossible")
        today = laptop.repro(bundle, "--yes", f"--set=TFCI_DOCKER_IMAGE={tag}", code=0)
        assert (seen(laptop), today["differences"][0]["a"]) == ({"new": ""}, digest)
        forget(tag)


def test_an_image_that_was_never_pushed_is_found_by_its_id_or_not_at_all(engine, ci_in_docker):
    ci, name = ci_in_docker, "tfci-test:local"
    import_image(engine, name, ["bash", "sleep"], "old")
    record = ci.run("--", "bash", "-c", "echo $IMAGE_NOTE", TFCI_DOCKER_IMAGE=name)
    import_image(engine, name, ["bash", "sleep"], "new")
    ci.repro(record["id"], code=0)
    assert seen(ci) == {"old": ""}
    ci.tfci("clean")
    engine.api.remove_image(record["sandbox"]["image_id"], force=True)
    assert ci.tfci("repro", record["id"]).refused(125, "never pushed")
    engine.api.remove_image(name)


def test_the_recorded_toolchain_is_used_whatever_the_lock_says_now(with_toolchain):
    with_toolchain.commit()
    with_toolchain.run("--", "python3", "-V")
    (with_toolchain.root / "ci/tools.lock").unlink()
    assert with_toolchain.repro("last", "--here", code=0)["sandbox"]["kind"] == "docker"
    assert next(iter(seen(with_toolchain))).startswith("Python 3.11")
    other = ("--here", "--set", "TFCI_PYTHON_VERSION=3.12")
    assert with_toolchain.tfci("repro", "last", *other).refused(2, "tools.lock is missing")
