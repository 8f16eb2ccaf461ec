"""Consent for foreign runs, what they cannot reach, and what every replay drops."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace
from support.clones import TRUST, contents, push
from support.project import REPOSITORY, files_containing
from support.terminal import Terminal

from tfci.inputs.image import ImageKind
from tfci.model.plan import SandboxSpec
from tfci.sandbox.kinds import SANDBOXES, SandboxType
from tfci.store.records import read_record
from tfci.util.masking import Secrets

SECRET = "t0ken-of-the-caller"


@pytest.fixture
def canary(ci, tmp_path):
    """A file that both the env `e` and the job `j` make, if they can."""
    path = tmp_path / "canary"
    touch = f"touch {path} 2>/dev/null || true"
    push(ci.jobs(j=[touch]), {"ci/envs/e": f"{touch}\nHEAD=$(git rev-parse HEAD)"})
    return path


@pytest.mark.parametrize("command", ["repro", "shell"])
def test_nothing_foreign_runs_without_consent(ci, laptop, canary, tmp_path, command):
    word = ci.tfci("run", "j", TFCI="e").word
    canary.unlink()
    for source in (word, ci.export(tmp_path / "b.zip")):
        for options in ((), ("--yes",), ("--allow", "mounts")):
            result = laptop.tfci(command, source, *options)
            assert result.refused(2, "outside Docker", "--allow host")
            assert "job      j\nenvs     e\n" in result.err
        plan = laptop.repro(source, "--dry-run", *TRUST, code=0)
        assert (plan["job"], plan["envs"], plan["needs"]) == ("j", ["e"], ["host"])
        assert [step["name"] for step in plan["steps"]] == ["step 1"]
    assert not canary.exists()
    assert laptop.tfci("runs", "--json").json == []
    assert laptop.tfci(command, word, "--allow", "hots").refused(2, "did you mean 'host'")


def test_a_terminal_is_asked(ci, laptop, canary, tmp_path):
    ci.run("j")
    canary.unlink()
    for answer, code in (("", 2), ("y", 0)):
        terminal = Terminal(laptop, "repro", ci.export(tmp_path / "b.zip"))
        shown = terminal.expect("Run it? [y/N]")
        assert f"| touch {canary}" in shown
        assert "host: it runs outside Docker" in shown
        terminal.type(answer)
        assert (terminal.exit_code(), canary.exists()) == (code, code == 0)


def test_an_edited_copy_of_ones_own_record_is_foreign(ci):
    record = ci.run("check", code=1)
    record["steps"][0]["run"] = "true"
    ci.write({"../r.json": json.dumps(record)})
    assert ci.tfci("repro", "../r.json").refused(2, "needs your consent")


def test_yes_keeps_steps_and_env_files_inside_docker(ci_in_docker, laptop, canary):
    word = ci_in_docker.tfci("run", "j", TFCI="e").word
    canary.unlink()
    assert laptop.tfci("repro", word).refused(2, "add --yes")
    replay = laptop.repro(word, "--yes", code=0)
    assert (replay["verdict"], replay["differences"], canary.exists()) == ("same", [], False)
    assert replay["variables"]["HEAD"] == replay["source"]["commit"]
    no_engine = laptop.tfci("repro", word, "--yes", DOCKER_HOST="unix:///nonexistent")
    assert no_engine.refused(2, "evaluated in Docker", "--allow host")


def test_each_kind_of_docker_option_needs_its_own_permission(ci_in_docker, laptop, tmp_path):
    options = f"-v {tmp_path}/home:/data:ro --device /dev/null --cap-add SYS_PTRACE --network none"
    push(ci_in_docker, {"ci/envs/e": f"TFCI_DOCKER_ARGS='{options}'"})
    word = ci_in_docker.tfci("run", "check", TFCI="e").word
    # Only the env file says that the line needs them.
    refused = laptop.tfci("repro", word, "--yes", "--allow=devices")
    assert refused.refused(2, "mounts: --volume", "privileges: --cap-add SYS_PTRACE")
    assert "add --allow devices,mounts,privileges." in refused.err
    assert laptop.repro(word, "--allow=mounts,devices,privileges")["verdict"] == "same"


def test_an_env_file_cannot_hide_a_docker_option_inside_a_secret(ci_in_docker, laptop):
    hiding = 'API_TOKEN="x --cap-add SYS_PTRACE"\nTFCI_DOCKER_ARGS="-e A=$API_TOKEN"'
    push(ci_in_docker, {"ci/envs/e": hiding})
    word = ci_in_docker.tfci("run", "check", TFCI="e").word
    assert laptop.tfci("repro", word, "--yes").refused(2, "privileges: --cap-add")


def test_a_strangers_package_channel_needs_more_than_yes(project):
    record = json.loads((REPOSITORY / "tests/fixtures/record-format-1.json").read_text())
    record["variables"]["TFCI_TOOLS_CHANNEL"] = "theirs"
    project.write({"r.json": json.dumps(record)})
    assert project.tfci("repro", "r.json", "--yes").refused(2, "unpacks packages from theirs")
    mirror = "--set=TFCI_TOOLS_CHANNEL=mine"
    assert project.repro("r.json", "--dry-run", mirror, code=0)["needs"] == []


def test_a_strangers_run_gets_nothing_of_the_project_that_it_is_replayed_in(ci, laptop, tmp_path):
    other = ci.at(tmp_path / "other").write({"theirs": ""})
    other.commit()
    other.commit("A second")
    other.git("clone", "--quiet", "--depth=1", other.root.as_uri(), "../shallow")
    stranger = ci.at(tmp_path / "shallow")
    stranger.git("remote", "remove", "origin")
    stranger.run("--", "git", "cat-file", "--batch-all-objects", "--batch-check")
    laptop.repro(stranger.export(tmp_path / "b.zip"), *TRUST, code=0)
    visible = laptop.tfci("show", "--log").out
    assert stranger.git("rev-parse", "HEAD") in visible
    assert laptop.git("rev-parse", "HEAD") not in visible


def test_foreign_steps_cannot_make_tfci_write_or_delete_for_them(ci_in_docker, laptop, tmp_path):
    victim = laptop.at(tmp_path / "victim").write({"1.json": "{}", "command.log": "mine"}).root
    before = contents(victim)
    script = f"""
        cd $TFCI_SLOT_DIR; echo x > $TFCI_OUTPUT_DIR/planted; mkdir -p bazel
        for name in home scratch/events bazel/base; do rm -rf $name; ln -s {victim} $name; done
    """
    record = ci_in_docker.run("--", "true")
    record["steps"][0]["run"] = script
    record["variables"]["TFCI_OUTPUT_DIR"] = str(victim)
    laptop.write({"../r.json": json.dumps(record)})
    for _ in range(2):
        assert laptop.repro("../r.json", "--yes", code=0)["artifacts"][0]["name"] == "planted"
    assert contents(victim) == before


@pytest.fixture
def with_secrets(ci):
    step = {"run": 'echo "$SIGNER|$API_TOKEN|$TFCI_X_ARGS" | rev', "secrets": ["SIGNER"]}
    push(ci.jobs(j={"steps": [step], "pass_env": ["API_TOKEN"]}), {})
    return {"SIGNER": "signer", "API_TOKEN": SECRET, "TFCI_X_ARGS": f"-a --password {SECRET} -b"}


def received(project):
    return project.tfci("show", "--log").out.strip()[::-1]


def test_ones_own_replay_refills_secrets_from_the_caller(ci, with_secrets):
    record = ci.run("j", **with_secrets)
    assert ci.repro(record["id"], code=0, **with_secrets)["replay"]["dropped"] == []
    assert received(ci) == f"signer|{SECRET}|-a --password {SECRET} -b"
    dropped = ci.repro(record["id"], code=0)["replay"]["dropped"]
    assert (received(ci), dropped) == ("||-a -b", ["the secret API_TOKEN", "the secret SIGNER"])


def test_a_foreign_replay_gets_only_the_secrets_that_are_set(ci, laptop, with_secrets, tmp_path):
    word = ci.tfci("run", "j", **with_secrets).word
    bundle = ci.export(tmp_path / "b.zip")
    for source in (word, bundle):
        result = laptop.tfci("repro", source, *TRUST, **with_secrets)
        assert (result.code, received(laptop)) == (0, "||-a -b")
        assert "dropped the secret API_TOKEN" in result.err
        assert "dropped the secret SIGNER" in result.err
        assert "other values" not in result.err
        laptop.repro(source, *TRUST, "--set=SIGNER=my-signer", code=0)
        assert received(laptop) == "my-signer||-a -b"
    assert files_containing("my-signer", laptop.state) == []


def test_a_foreign_record_cannot_spell_out_a_secret_or_get_a_proxys_password(ci, laptop):
    record = ci.run("--", "true")
    record["steps"][0]["run"] = "(env; echo '<secret:API<secret:X>_TOKEN>') | rev"
    laptop.write({"../r.json": json.dumps(record)})
    proxy = f"http://me:{SECRET}@127.0.0.1:9"
    laptop.repro("../r.json", *TRUST, code=0, API_TOKEN=SECRET, ALL_PROXY=proxy)
    assert "TFCI_GIT_DIR" in received(laptop)
    assert SECRET not in received(laptop)


def test_uploads_remote_options_and_credential_mounts_are_dropped(ci, laptop):
    Path(laptop.env["HOME"], ".config/gcloud").mkdir(parents=True)
    record = ci.run("check", code=1)
    record["sandbox"] |= {"kind": "docker", "image": "image"}
    kept = {"TFCI_NIGHTLY_UPDATE_VERSION_ENABLE": "1", "TFCI_WHL_NAME": "nightly"}
    switches = ["TFCI_ARTIFACT_FINAL_PYPI_ENABLE", "TFCI_DOCKER_REBUILD_UPLOAD_ENABLE"]
    record["variables"] |= kept | dict.fromkeys(switches, "1")
    record["variables"] |= {
        "TFCI_DOCKER_IMAGE": "image",
        "TFCI_DOCKER_ARGS": f"-v {ci.env['HOME']}/.config/gcloud:/root/.config/gcloud --cpus 1",
        "TFCI_BAZEL_COMMON_ARGS": "--config release --config rbe_linux --bes_backend=b "
        "--remote_executor e --config tf_public_cache_push --remote_upload_local_results=false",
    }
    laptop.write({"../r.json": json.dumps(record)})
    plan = laptop.repro("../r.json", "--dry-run", f"--set={switches[0]}=1", code=0)
    expected = kept | dict.fromkeys(switches, "0")
    assert plan["variables"].items() >= expected.items()
    assert plan["variables"]["TFCI_BAZEL_COMMON_ARGS"] == (
        "--config release --config=tf_public_cache --remote_upload_local_results=false"
    )
    assert (plan["sandbox"]["docker_args"], plan["needs"]) == (["--cpus=1"], [])
    assert len(plan["replay"]["dropped"]) == 7


def test_a_new_kind_of_sandbox_needs_consent_until_it_declares_its_isolation(monkeypatch):
    record = read_record(REPOSITORY / "tests/fixtures/record-format-1.json")
    plan = replace(record, sandbox=SandboxSpec(kind="microvm"))

    def needs(**declared):
        monkeypatch.setitem(SANDBOXES, "microvm", SandboxType("in a VM", None, **declared))
        return [name for name, _ in ImageKind().permissions(plan, Secrets(), ())]

    assert (needs(), needs(uses_image=True)) == (["host"], ["host"])
    assert needs(isolation="container") == []
