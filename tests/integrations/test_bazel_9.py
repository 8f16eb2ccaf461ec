"""The real Bazel 9, with a workload that needs no module from a registry."""

import re
import shutil
from pathlib import Path

import pytest
from support.checkouts import statuses
from support.gpus import slurm_job
from support.project import (
    REPOSITORY,
    Project,
    base_environment,
    files_containing,
    remove_sandboxes,
)

# Those that Bazel's built-in module asks for. Empty ones stand in for them.
_MODULES = (
    *("abseil-cpp", "apple_support", "bazel_features", "buildozer", "platforms", "protobuf"),
    *("rules_apple", "rules_cc", "rules_java", "rules_license", "rules_python", "rules_shell"),
    *("rules_swift", "zlib"),
)
_WORKLOAD = {
    **{f"modules/{name}/MODULE.bazel": f'module(name = "{name}")' for name in _MODULES},
    "modules/rules_shell/shell/BUILD": "",
    "modules/rules_shell/shell/sh_binary.bzl": """
        def sh_binary(name, srcs):
            native.filegroup(name = name, srcs = srcs)
    """,
    "MODULE.bazel": f"""
        [
            (bazel_dep(name = n), local_path_override(module_name = n, path = "modules/" + n))
            for n in {list(_MODULES)}
        ]
        use_repo_rule("//:rules.bzl", "clock")(name = "clock")
    """,
    ".bazelignore": "modules",
    ".bazelrc": """
        startup --host_jvm_args=-XX:TieredStopAtLevel=1
        common --lockfile_mode=off --incompatible_autoload_externally=
        build --experimental_convenience_symlinks=ignore
    """,
    "rules.bzl": """
        def _clock(ctx):
            ctx.file("time", ctx.execute(["date", "+%s.%N"]).stdout)
            ctx.file("BUILD", "exports_files(['time'])")
            return ctx.repo_metadata(reproducible = True)  # which it is not

        clock = repository_rule(_clock)

        def _shell_test(ctx):
            ctx.actions.write(ctx.outputs.executable, ctx.attr.script, is_executable = True)
            return [testing.TestEnvironment(ctx.attr.env)]

        shell_test = rule(
            _shell_test, attrs = {"script": attr.string(), "env": attr.string_dict()}, test = True
        )
    """,
    "BUILD": """
        load(":rules.bzl", "shell_test")

        GPUS = "has [${CUDA_VISIBLE_DEVICES-all}]"
        shell_test(name = "good", script = "echo good " + GPUS)
        NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
        shell_test(name = "blind", script = "echo blind " + GPUS, env = NO_GPU)
        shell_test(name = "bad", script = "echo 'AssertionError: 6 is not 7'; exit 1")
        genrule(
            name = "stamp", srcs = ["@clock//:time"], outs = ["time"], cmd = "cp $< $@", local = 1
        )
    """,
}


@pytest.fixture(scope="module")
def bazel_9(toolchain_cache, tmp_path_factory):
    top = tmp_path_factory.mktemp("bazel9")
    made = Project(top / "project", base_environment(top, toolchain_cache)).write(_WORKLOAD)
    platforms = "modules/platforms"
    shutil.copytree(REPOSITORY / "ci/bazel" / platforms, made.root / platforms, dirs_exist_ok=True)
    made.jobs(
        test=["bazel test //:good //:bad //:stamp"],
        stamp=[
            "bazel test $OPTIONS --test_output=all //:good //:blind //:stamp",
            'cp "$(bazel info $OPTIONS bazel-bin)/time" "$TFCI_OUTPUT_DIR"',
        ],
    )
    made.env["TFCI_TOOLS"] = "bazel=9.0.0 findutils grep sed"
    assert made.tfci("lock").code == 0
    made.commit()
    yield made
    remove_sandboxes(made)


def test_a_failing_test_is_recorded_and_replayed_alone_in_docker(bazel_9, engine, toolchain_cache):
    project = bazel_9.at(bazel_9.root)
    project.env |= {"DOCKER_HOST": engine.address, "TFCI_DOCKER_ENABLE": "1"}
    record = project.run("test", code=1, TFCI_DOCKER_ARGS="--network=none")
    assert statuses(record) == {"//:bad": "failed", "//:good": "passed"}
    assert "6 is not 7" in record["tests"][0]["log"]["tail"]
    (call,) = record["bazel_calls"]
    assert (call["version"][:5], call["exit_code"], call["command"]) == ("9.0.0", 3, "test")
    assert call["targets"] == ["//:good", "//:bad", "//:stamp"]
    # Another toolchain or image would take what the repository rule wrote in this one.
    assert not list(toolchain_cache.glob("tfci/bazel/**/contents/*/*/time"))

    replay = project.repro(record["id"], "--failed")
    assert (replay["verdict"], statuses(replay)) == ("same", {"//:bad": "failed"})
    assert not replay["tests"][0]["cached"]


def test_verify_sees_a_rule_that_writes_the_time_and_tests_get_slurms_gpus(bazel_9, tmp_path):
    """One run serves both, since each starts a server. It asks for the cache itself."""
    options = f"--repo_contents_cache={tmp_path}/contents --test_env=MY_TOKEN"
    variables = slurm_job("2,3") | {"OPTIONS": options, "MY_TOKEN": "s3cret-for-bazel-9"}
    record = bazel_9.run("stamp", "--pass-env=MY_TOKEN", "--pass-env=OPTIONS", **variables)
    seen = dict(re.findall(r"(?m)^(\w+) has \[(.*)\]", bazel_9.log()))
    assert seen == {"good": "2,3", "blind": ""}
    assert list(tmp_path.glob("contents/*/*/time"))
    slots = Path(bazel_9.env["XDG_CACHE_HOME"], "tfci/slots")
    assert files_containing("s3cret-for-bazel-9", slots, bazel_9.state) == []

    result = bazel_9.tfci("verify", "--json", record["id"], MY_TOKEN="another")
    assert result.code == 1, result.err
    (file,) = result.json["files"]
    assert (file["name"], file["first"] != file["second"]) == ("time", True)


@pytest.mark.parametrize(
    ("rc_line", "option", "expected"),
    [
        ("", "", "repo_contents_cache"),
        ("", "--invocation_policy=own", "own"),
        ("startup --invocation_policy=own", "", None),
    ],
)
def test_bazel_never_gets_a_second_policy(project, rc_line, option, expected):
    """It would refuse to start. A script that prints its arguments stands in for it."""
    project.write({"bin/bazel": '#!/bin/sh\nprintf "%s\\n" "$@"', "more.rc": rc_line})
    project.write({".bazelrc": "import %workspace%/more.rc"})
    path = f"{project.root}/bin:{project.env['PATH']}"
    words = project.output_of(f"bazel {option} info", PATH=path).splitlines()
    policies = [word for word in words if word.startswith("--invocation_policy=")]
    assert [expected in each for each in policies] == ([True] if expected else [])
