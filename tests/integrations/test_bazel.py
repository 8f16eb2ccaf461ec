"""A small workload under the locked Bazel and compiler, and what tfci records of it."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.checkouts import SMALL_TESTS, edit, statuses
from support.faults import silent_port
from support.programs import need_program
from support.project import command_lines, files_containing, finish, wait_until

from tfci.util import files


@pytest.fixture
def checkout(repository_copy):
    """The module's one checkout, which stays warm, as it was committed."""
    yield repository_copy.at(repository_copy.root)
    repository_copy.git("checkout", "--quiet", ".")
    repository_copy.git("clean", "--quiet", "--force", "-d")


@pytest.fixture
def docker(engine, checkout):
    checkout.env |= {"DOCKER_HOST": engine.address, "TFCI_DOCKER_ARGS": "--network none"}
    return checkout


@pytest.fixture(
    params=["checkout", pytest.param("docker", marks=pytest.mark.docker)], ids=["host", "docker"]
)
def either(request, toolchain_cache):
    return request.getfixturevalue(request.param)


def probes(checkout, **bodies):
    """Adds a Python test //probe:NAME for each body."""
    rules = [f'python_test(name = "{name}", src = "{name}.py")' for name in bodies]
    build = "\n".join(['load("//ci/bazel:python.bzl", "python_test")', *rules])
    return checkout.write(
        {"probe/BUILD": build} | {f"probe/{n}.py": text for n, text in bodies.items()}
    )


def test_pycpp_passes_and_the_next_run_is_warm(either):
    record = either.run("pycpp", TFCI="py311,linux_x86")
    assert record["sandbox"]["kind"] == ("docker" if "TFCI_DOCKER_ARGS" in either.env else "host")
    assert statuses(record) == dict.fromkeys(SMALL_TESTS, "passed")
    assert [(call["command"], call["exit_code"]) for call in record["bazel_calls"]] == [("test", 0)]
    assert record["bazel_calls"][0]["version"].startswith("7.7.1")
    assert either.git("status", "--porcelain") == ""

    again = either.run("pycpp")
    assert all(test["cached"] for test in again["tests"])
    assert "Starting local Bazel server" not in either.log()


def test_a_broken_test_is_named_in_the_summary_and_the_record(docker):
    edit(docker, "runtime/math/product_test.cc", "== 6", "== 7")
    result = docker.tfci("run", "pycpp")
    assert result.code == 1
    summary = result.out.partition("Failed and flaky tests")[2]
    assert "failed //runtime/math:product_test" in summary
    assert "Product(2, 3) == 7" in summary

    record = docker.tfci("show", "--json").json
    (failed,) = [test for test in record["tests"] if test["status"] != "passed"]
    assert (failed["label"], failed["status"]) == ("//runtime/math:product_test", "failed")
    assert "Assertion" in (docker.run_folder(record) / failed["log"]["file"]).read_text()
    assert record["source"]["changes"][0]["path"] == "runtime/math/product_test.cc"


def test_a_compile_error_is_shown_with_the_compilers_words(docker):
    edit(docker, "runtime/math/sum_test.cc", "assert(Sum", "Misspelt(Sum")
    result = docker.tfci("run", "--json", "pycpp")
    assert statuses(result.json)["//runtime/math:sum_test"] == "failed_to_build"
    (error,) = result.json["build_errors"]
    assert error["label"] == "//runtime/math:sum_test"
    assert "'Misspelt' was not declared" in error["log"]["tail"]
    assert "'Misspelt' was not declared" in result.err.partition("Build errors")[2]


def test_a_broken_build_file_is_a_build_error(docker):
    docker.write({"probe/BUILD": 'fail("no good")'})
    record = docker.run("--", "bazel", "build", "//probe:all", code=1)
    assert "no good" in record["build_errors"][0]["message"]


def test_flaky_and_timed_out_tests_are_told_apart(docker):
    once = """
        import os
        if not os.path.exists("/tmp/seen"):
            os.mkdir("/tmp/seen")
            exit("first try")
    """
    probes(docker, flaky=once, slow="import time; time.sleep(600)")
    options = "--flaky_test_attempts=flaky@2 --test_timeout=6 --strategy=TestRunner=local"
    record = docker.run("any", code=1, TF_ANY_TARGETS=f"{options} //probe:all")
    assert statuses(record) == {"//probe:flaky": "flaky", "//probe:slow": "timeout"}
    assert record["tests"][0]["attempts"] == 2
    assert "first try" in record["tests"][0]["log"]["tail"]


def test_a_test_is_skipped_only_if_all_its_cases_are(docker):
    def reporting(*cases):
        xml = f"<testsuite>{''.join(f'<testcase>{case}</testcase>' for case in cases)}</testsuite>"
        return f"import os; open(os.environ['XML_OUTPUT_FILE'], 'w').write({xml!r})"

    skip = '<skipped message="no [bold]TPU &amp; no s3cret-word"/>'
    probes(
        docker,
        every=reporting("<skipped/>", skip),
        some=reporting(skip, ""),
        broken=reporting(skip, "<"),
        failing=reporting(skip) + "; exit(1)",
    )
    docker.env |= {"TF_ANY_TARGETS": "//probe:all", "TF_ANY_TOKEN": "s3cret-word"}
    expected = {"broken": "passed", "every": "skipped", "failing": "failed", "some": "passed"}
    for is_cached in (False, True):
        result = docker.tfci("run", "--json", "any")
        assert statuses(result.json) == {f"//probe:{name}": is_ for name, is_ in expected.items()}
        skipped = result.json["tests"][1]
        reason = "no [bold]TPU & no <secret:TF_ANY_TOKEN>"
        assert (skipped["reason"], skipped["cached"]) == (reason, is_cached)
        assert f"skipped //probe:every\n    | {reason}" in result.err


def test_asan_finds_memory_errors_and_undefined_behaviour(docker):
    programs = {
        "overrun": "int main(int n, char**) { volatile int* a = new int[2]; a[n + 1] = 0; }",
        "overflow": "int main(int n, char**) { volatile int x = 2147483647; x = x + n; }",
    }
    build = "".join(f'cc_test(name = "{name}", srcs = ["{name}.cc"])\n' for name in programs)
    docker.write({"probe/BUILD": build} | {f"probe/{n}.cc": text for n, text in programs.items()})
    docker.run("--", "bazel", "test", "//probe:all")
    record = docker.run("-e", "py311,linux_x86,asan", "--", "bazel", "test", "//probe:all", code=1)
    logs = [(docker.run_folder(record) / t["log"]["file"]).read_text() for t in record["tests"]]
    assert "overflow.cc:1" in logs[0] and "signed integer overflow" in logs[0]
    assert "overrun.cc:1" in logs[1] and "heap-buffer-overflow" in logs[1]


def test_each_call_of_a_script_is_recorded_with_its_own_log(docker):
    script = """#!/bin/sh
    bazel --version && bazel info release
    bazel test --test_env=WORD=one //probe:word
    bazel --nohome_rc test --test_env=WORD=two --build_event_json_file=/tmp/mine.json //probe:word
    cd probe && bazelisk run --build_event_json_file=run.json :hello -- build test
    test -s /tmp/mine.json && test -s ../run.json
    """
    probes(
        docker, word="import os; exit(os.environ['WORD'])", hello="import sys; print(sys.argv[1:])"
    )
    record = docker.write({"calls.sh": script}).run("calls.sh")
    calls = [(call["command"], call["exit_code"]) for call in record["bazel_calls"]]
    assert calls == [("test", 3), ("test", 3), ("run", 0)]
    assert [test["log"]["tail"].split()[-1] for test in record["tests"]] == ["one", "two"]
    assert "['build', 'test']" in docker.log()


def test_a_service_or_a_download_that_times_out_is_no_failure_and_a_typo_is(checkout):
    def result(*options):
        return checkout.tfci(
            "run", "--", "bazel", "test", "--config=linux_cpu", *options, "//probe:a"
        )

    with silent_port() as port:
        probes(checkout, a="")
        silent, impatient = f"grpc://127.0.0.1:{port}", ("--remote_timeout=1", "--remote_retries=0")
        assert result(f"--remote_executor={silent}", *impatient).refused(125, "exited with 34")
        assert result(f"--remote_cache={silent}", *impatient).code == 0  # Bazel does without it
        download = f'ctx.download("http://127.0.0.1:{port}/a", "a", "0" * 64)'
        rule = f"repository_rule(lambda ctx: {download})"
        checkout.write({"probe/far.bzl": f"far = {rule}"})
        module = (checkout.root / "MODULE.bazel").read_text()
        checkout.write(
            {"MODULE.bazel": f'{module}use_repo_rule("//probe:far.bzl", "far")(name="far")'}
        )
        impatient = ("--http_timeout_scaling=0.01", "--http_connector_attempts=1")
        assert result(*impatient, "@far//:a").refused(125, "Bazel exited with 1")
    checkout.write({"MODULE.bazel": f"{module}no_such_function()"})
    assert result().code == 1


def test_a_bazel_server_that_is_killed_for_memory_says_so_with_the_limit(docker):
    limit = f"{docker.env['TFCI_DOCKER_ARGS']} --memory 100m --memory-swap 100m"
    result = docker.tfci("run", "pycpp", TFCI_DOCKER_ARGS=limit, TFCI="py311,linux_x86")
    assert (result.code, "ran out of memory (the limit is 100 MiB)" in result.out) == (1, True)
    assert docker.tfci("show", "--json").json["steps"][0]["limit_hit"] == "memory"


def test_a_script_started_directly_hands_itself_to_tfci(docker):
    extra = {"TF_ANY_SCRIPT": "ci/scripts/pycpp.sh", "TF_ANY_EXTRA_ENV": "enable_pycpp_build"}
    result = finish(docker.at(docker.root / "ci").start(program=["scripts/any.sh"], **extra))
    assert result.code == 0, result.out + result.err
    record = docker.tfci("show", "--json").json
    assert (record["job"], record["sandbox"]["kind"]) == ("any", "docker")
    assert record["envs"] == ["py311", "linux_x86", "enable_pycpp_build"]
    assert (record["bazel_calls"][0]["command"], record["tests"]) == ("build", [])


def test_secrets_in_bazels_options_and_output_are_kept_nowhere(docker, toolchain_cache):
    secret = "t0ken-" + os.urandom(8).hex()
    docker.write(
        {"probe/BUILD": 'genrule(name = "a", outs = ["o"], cmd = "echo $$API_TOKEN; false")'}
    )
    command = "bazel build --action_env=API_TOKEN --remote_header=k=$API_TOKEN //probe:a"
    result = docker.tfci(
        "run", "--json", "--pass-env=API_TOKEN", "--", "bash", "-c", command, API_TOKEN=secret
    )
    assert result.json["build_errors"][0]["log"]["tail"] == "<secret:API_TOKEN>"
    assert secret not in result.out + result.err + "".join(command_lines())
    places = (docker.state, docker.root / "build_output", toolchain_cache / "tfci/slots")
    assert files_containing(secret, *places) == []


def test_an_interrupt_ends_bazels_server_and_actions(either):
    nap = f"sleep 600.{os.getpid()}"
    either.write({"probe/BUILD": f'genrule(name = "a", outs = ["o"], cmd = "{nap}; true")'})
    process = either.start("run", "--json", "--", "bazel", "build", "//probe:a")
    wait_until(lambda: nap in command_lines())
    servers = [line for line in command_lines() if line.startswith("bazel(")]
    (server,) = [line for line in servers if either.env["XDG_CACHE_HOME"] in line and is_busy(line)]
    process.terminate()
    result = finish(process)
    assert (result.code, result.json["status"]) == (130, "interrupted")
    assert not {nap, server} & set(command_lines())


def is_busy(server_command_line):
    slot = server_command_line.partition("--output_user_root=")[2].partition("/work/")[0]
    return Path(slot, "work/scratch").exists()


def test_a_second_checkout_takes_its_actions_from_the_disk_cache(docker, tmp_path):
    arguments = (
        "-e",
        "py311,linux_x86,disk_cache",
        "--",
        "bazel",
        "build",
        "-c",
        "opt",
        "//runtime/math",
    )
    docker.run(*arguments)
    other = docker.at(shutil.copytree(docker.root, tmp_path / "other", symlinks=True))
    actions = other.run(*arguments)["bazel_calls"][0]["actions"]
    assert actions["disk cache hit"] == actions["total"] - actions["internal"] > 0


@pytest.fixture
def open_folder():
    """Another user can be given this one, whereas pytest's are under a private folder."""
    folder = Path(tempfile.mkdtemp(prefix="tfci-test"))
    yield folder
    files.remove(folder)


def test_a_caller_whom_the_image_does_not_know_owns_every_output(
    engine, docker, toolchain_cache, open_folder
):
    stranger = docker.at(shutil.copytree(docker.root, open_folder / "checkout", symlinks=True))
    docker.run("--", "true")
    cache = open_folder / "cache/tfci"
    cache.mkdir(parents=True)
    (cache / "toolchains").symlink_to(toolchain_cache / "tfci/toolchains")
    stranger.env |= {"HOME": str(open_folder), "XDG_CACHE_HOME": str(cache.parent)}
    uid = os.getuid() or 54321
    if os.getuid() == 0:
        subprocess.run(["chown", "-hR", f"{uid}:{uid}", open_folder], check=True)
        # The capability lets tfci itself reach root's Python and the engine. No step gets it.
        caps = ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"]
        ids = [f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]
        stranger.launcher = (need_program("setpriv"), *ids, *caps)

    work = "whoami; git status; bazel test //runtime/math:sum_test"
    work += "; touch $TFCI_OUTPUT_DIR/a up; sleep 600"
    process = stranger.jobs(j=[work]).start("run", "--json", "j", TFCI="py311,linux_x86")
    wait_until(lambda: (stranger.root / "up").exists() or process.poll() is not None)
    process.terminate()
    result = finish(process)
    assert result.code == 130, result.err
    assert statuses(result.json) == {"//runtime/math:sum_test": "passed"}
    paths = (
        Path(top, name) for top, *lists in os.walk(open_folder) for names in lists for name in names
    )
    assert {path.lstat().st_uid for path in paths} == {uid}
