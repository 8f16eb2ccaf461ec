"""Remote caches and execution, and rebuilds that use no cache, with a real Bazel."""

import pytest
from support.servers import remote_executor

PROBES = {
    "probe/BUILD": """
        genrule(name = "plain", outs = ["plain.txt"], cmd = "echo $(word) > $@")
        genrule(name = "at_home", outs = ["home.txt"], cmd = "echo > $@", tags = ["no-remote"])
        genrule(name = "stamped", outs = ["stamp.txt"], cmd = "date +%s > $@")
        sh_test(name = "skips", srcs = ["skips.sh"])
    """,
    "probe/skips.sh": """#!/bin/bash
        echo '<testcase><skipped message="no GPU"/></testcase>' > $XML_OUTPUT_FILE
    """,
    "stamp.sh": """#!/bin/bash -e
        bazel build //probe:stamped
        cp probe/BUILD "$(bazel info bazel-bin)/probe/stamp.txt" ~
        tar --mtime=@0 --mode=644 -cf $TFCI_OUTPUT_DIR/a.tar -C ~ BUILD stamp.txt
    """,
}


@pytest.fixture(scope="module")
def farm(engine, repository_copy, tmp_path_factory):
    repository_copy.write(PROBES).commit()
    repository_copy.env["DOCKER_HOST"] = engine.address
    tools = repository_copy.tfci("tools").out.strip()
    with remote_executor(tmp_path_factory.mktemp("farm"), tools) as executor:
        repository_copy.env["TFCI_REMOTE_EXECUTOR"] = executor
        yield repository_copy


def build(farm, envs, word, *options, **env):
    command = f"bazel clean; bazel build --define=word={word} //probe:plain {' '.join(options)}"
    return farm.run("--", "bash", "-c", command, TFCI=f"py311,linux_x86,{envs}", **env)


def where(record):
    return [place for place, count in record["actions"].items() if count]


def test_public_cache_reads_and_only_public_cache_push_writes(farm):
    order = ["public_cache", "public_cache_push,no_upload", "public_cache_push", "public_cache"]
    places = [where(build(farm, envs, "cached")) for envs in order]
    assert places == [["local"], ["local"], ["local"], ["cached"]]


def test_rbe_says_when_work_stays_local(farm):
    assert "fell back" not in str(build(farm, "rbe", "remote")["warnings"])
    mixed = build(farm, "rbe", "mixed", "//probe:at_home")
    assert mixed["actions"] == {"remote": 1, "cached": 0, "local": 1}
    assert "1 of 2 executed actions fell back to this machine" in mixed["warnings"][-1]
    turned_off = build(farm, "rbe", "off", "--remote_executor=")
    assert "1 of 1 executed actions fell back" in turned_off["warnings"][-1]


def test_the_instance_properties_and_helper_reach_bazel(farm):
    settings = {
        "TFCI_REMOTE_INSTANCE": "main",
        "TFCI_REMOTE_PROPERTIES": "OSFamily=linux tools={toolchain}",
        "TFCI_REMOTE_CREDENTIAL_HELPER": "%workspace%/helper.sh",
    }
    farm.write({"helper.sh": "#!/bin/sh\ntouch asked; echo '{}'\n"})
    command = ("bazel", "build", "--announce_rc", "--define=word=set", "//probe:plain")
    farm.tfci("run", "--", *command, TFCI="py311,linux_x86,rbe", **settings)
    toolchain = farm.tfci("tools", "--json").json["id"]
    assert "--remote_instance_name=main" in farm.log()
    assert f"--remote_default_exec_properties=tools={toolchain}" in farm.log()
    assert (farm.root / "asked").exists()


def test_a_test_that_skips_itself_on_a_worker_is_not_passed(farm):
    record = farm.run("--", "bazel", "test", "//probe:skips", TFCI="py311,linux_x86,rbe")
    assert (where(record), record["tests"][0]["reason"]) == (["remote"], "no GPU")


def test_verify_catches_a_planted_timestamp_that_every_cache_would_hide(farm):
    farm.env["TFCI"] = "py311,linux_x86,disk_cache,public_cache_push"
    original = farm.run("stamp.sh")
    result = farm.tfci("verify", "--json", original["id"])
    assert (result.code, result.json["reproducible"]) == (1, False), result.err
    (report,) = result.json["files"]
    assert [(d["member"], d["field"]) for d in report["differences"]] == [("stamp.txt", "content")]
    assert where(result.json["runs"][1]) == ["local"]


def test_remote_settings_that_cannot_work_are_named(project):
    assert project.tfci("run", "--", "true", TFCI="rbe").refused(2, "TFCI_REMOTE_EXECUTOR is empty")
    assert "uses no remote cache" in project.tfci("run", "--", "true", TFCI="public_cache").err
    project.env |= {"TFCI": "rbe", "TFCI_REMOTE_EXECUTOR": "grpc://127.0.0.1:9"}
    assert "saw no Bazel build" in project.tfci("run", "--", "true").err
    assert project.tfci("run", "--", "true", TFCI_REMOTE_PROPERTIES="big").refused(2, "NAME=VALUE")
