"""A checkout with TensorFlow's ci/official, run as it is."""

import shutil
import sys
from pathlib import Path

import pytest
from support import upstream
from support.clones import TRUST, another_user, contents, push_to_new_remote
from support.engine import import_image
from support.matrices import BUILD_A_WHEEL, wheel_name
from support.project import finish, remove_sandboxes
from support.servers import INDEX_LOGIN, package_index
from support.upstream import bazel_calls

ENVS = "py311,linux_x86"
NIGHTLY = f"{ENVS},nightly_upload"


@pytest.fixture(scope="module")
def build_image(engine):
    scripts = {"bazel": upstream.BAZEL}
    name = import_image(engine, "tfci-test:upstream", upstream.IMAGE_PROGRAMS, scripts=scripts)
    yield name
    engine.api.remove_image(name, force=True)


@pytest.fixture
def tf(project, tmp_path):
    """On the host. Its PATH has the stand-ins, and no real upload program."""
    (project.root / "ci/jobs.yaml").unlink()
    push_to_new_remote(project.write(upstream.FILES))
    project.git("push", "--quiet", "origin", "HEAD:master")
    tools = project.at(tmp_path / "bin").write({"bazel": upstream.BAZEL, "gsutil": upstream.GSUTIL})
    for name in (*upstream.IMAGE_PROGRAMS, "cp", "docker"):
        if path := shutil.which(name):
            (tools.root / name).symlink_to(path)
    Path(project.env["HOME"], "bucket").mkdir()
    project.env |= {"PATH": str(tools.root), "TFCI": ENVS, "TFCI_DOCKER_ENABLE": "0"}
    project.env.pop("GIT_CONFIG_NOSYSTEM")
    return project


@pytest.fixture
def tf_in_docker(engine, build_image, tf):
    tf.env |= {"DOCKER_HOST": engine.address, "TFCI_DOCKER_IMAGE": build_image}
    del tf.env["TFCI_DOCKER_ENABLE"]
    return tf


@pytest.fixture(
    params=["tf", pytest.param("tf_in_docker", marks=pytest.mark.docker)], ids=["host", "docker"]
)
def either(request):
    return request.getfixturevalue(request.param)


def own_files(project):
    return {p: data for p, data in contents(project.root).items() if "build_output" not in p.parts}


def test_list_shows_the_scripts_and_run_knows_their_short_names(tf):
    listed = tf.tfci("list", "--json").json
    assert {"name": "wheel", "file": "ci/official/wheel.sh"} in listed["scripts"]
    assert "setup" not in [script["name"] for script in listed["scripts"]]
    assert tf.run("wheel")["job"] == tf.run("ci/official/wheel.sh")["job"] == "ci/official/wheel.sh"
    assert tf.tfci("run", "whel").refused(2, "did you mean 'wheel'")
    assert tf.tfci("init").refused(2, "runs as it is")


@pytest.mark.parametrize(
    ("script", "given"),
    [
        ("pycpp", {"TFCI": f"{ENVS},disk_cache", "TF_ANY_EXTRA_ENV": "rbe"}),
        ("wheel", {"TFCI": NIGHTLY, "LOGIN": "me"}),
        ("any", {"TFCI": NIGHTLY, "TF_ANY_TARGETS": "//a //b", "TF_ANY_MODE": "build"}),
        ("any", {"TF_ANY_SCRIPT": "ci/official/wheel.sh", "TF_ANY_EXTRA_ENV": "disk_cache"}),
    ],
)
def test_a_script_makes_the_same_bazel_calls_as_it_does_alone(tf, script, given):
    tf.run(script, **given)
    under_tfci = bazel_calls(tf.log())
    alone = finish(tf.start(program=[f"ci/official/{script}.sh"], **given))
    assert (alone.code, len(under_tfci)) == (0, 1)
    assert under_tfci == bazel_calls(alone.out)


def test_a_nightly_uploads_from_the_host_and_leaves_the_checkout_as_it_was(either):
    either.write({"version.txt": "2.1\n"})
    before = own_files(either)
    either.env |= {"TFCI": NIGHTLY, "LOGIN": "me"}
    for _ in range(2):  # neither the edit nor dist/ is left for the second
        record = either.run("wheel")
    assert own_files(either) == before
    uploaded = Path(either.env["HOME"], "bucket/a.whl")
    assert uploaded.read_text() == "2.1\nnightly\n"
    assert ("uploading as me" in either.log(), record["host_programs"]) == (True, ["gsutil"])

    uploaded.unlink()
    assert either.repro(record["id"], code=0)["verdict"] == "same"
    assert not uploaded.exists()


def test_the_real_twine_uploads_with_the_callers_login(either, tmp_path):
    bucket = {"TFCI_OUTPUT_DIR": f"{either.env['HOME']}/bucket", "PY": "a", "DEVICE": "b"}
    assert finish(either.start(program=[sys.executable, "-c", BUILD_A_WHEEL], **bucket)).code == 0
    Path(either.env["PATH"], "twine").symlink_to(Path(sys.executable).with_name("twine"))
    either.env |= INDEX_LOGIN | {"TFCI_ARTIFACT_FINAL_PYPI_ENABLE": "1", "LOGIN": "me"}
    with package_index(tmp_path / "index") as url:
        either.run("upload", TFCI=NIGHTLY, TFCI_ARTIFACT_FINAL_PYPI_ARGS=f"--repository-url {url}")
    assert [path.name for path in (tmp_path / "index/packages").iterdir()] == [wheel_name("a_b", 0)]


def test_a_failed_upload_fails_the_run_and_a_replay_calls_no_such_program(tf):
    tf.run("upload", code=1, TFCI=NIGHTLY)
    assert "LOGIN: parameter null or not set" in tf.log()
    assert "a replay calls no gsutil" in tf.tfci("repro", "last").out


def test_a_missing_upload_program_is_named_before_the_build(tf):
    result = tf.tfci("run", "upload", TFCI=NIGHTLY, TFCI_ARTIFACT_FINAL_PYPI_ENABLE="1")
    assert result.refused(2, "will call twine on the host", "no_upload")
    assert tf.tfci("runs", "--json").json == []
    Path(tf.env["PATH"], "gsutil").unlink()
    assert tf.run("wheel")["host_programs"] == []


def test_a_time_limit_ends_an_upload_that_hangs(tf, tmp_path):
    hangs = f"#!/bin/bash\necho $$ >{tmp_path}/pid\nexec sleep 600\n"
    Path(tf.env["PATH"], "gsutil").write_text(hangs)
    record = tf.run("upload", "--timeout=3s", code=1, TFCI=NIGHTLY)
    assert record["steps"][0]["limit_hit"] == "time"
    assert not Path("/proc", (tmp_path / "pid").read_text().strip()).exists()


def test_the_working_copy_follows_the_checkout(tf):
    lists = "#!/bin/bash\nshopt -s globstar dotglob\nGLOBIGNORE=.git:.git/*:ci:ci/*\n"
    lists += "echo * */*; git status --short; mkdir -p build_output; : >build_output/cache"
    tf.write({"ci/official/look.sh": lists, "old/file": "", "ignored.txt": "", "both": ""}).commit()
    tf.run("look")
    (tf.root / "old/file").unlink()
    (tf.root / "both").unlink()
    tf.write({".configure.bazelrc": "", "both/now a folder": ""})
    tf.run("look")
    names, *status = tf.log().splitlines()
    assert names == (
        ".configure.bazelrc .gitignore both build_output version.txt "
        "both/now a folder build_output/cache"
    )
    assert [line.strip() for line in status] == tf.git("status", "--short").replace(
        "\n ", "\n"
    ).split("\n")


def test_a_link_in_place_of_a_tracked_folder_is_copied_as_a_link(tf, tmp_path):
    tf.write({"ci/official/look.sh": "#!/bin/bash\n[[ -L data ]]", "data/file": ""}).commit()
    (tf.root / "data").rename(tmp_path / "moved")
    (tf.root / "data").symlink_to("../moved")
    tf.run("look")
    assert not list((tmp_path / "cache").rglob("moved"))


def test_a_replay_has_the_base_ref_as_it_was(either, tmp_path):
    base = either.git("rev-parse", "origin/master")
    either.write({"feature.txt": ""}).commit()
    either.git("push", "--quiet", "origin", "HEAD")
    result = either.tfci("run", "changed_files")
    assert (result.code, either.log()) == (0, "changed: feature.txt\n")
    assert either.tfci("show", "--json").json["refs"] == {"origin/master": base}

    either.git("push", "--quiet", "origin", "HEAD:master")
    laptop = another_user(either, tmp_path / "laptop")
    replay = laptop.tfci("repro", result.word, *TRUST)
    remove_sandboxes(laptop)
    assert (replay.code, "changed: feature.txt" in replay.out) == (0, True), replay.err

    first = either.tfci("show", "--json").json["id"]
    either.run("changed_files")
    differences = either.tfci("diff", "--json", first, "last").json["differences"]
    assert [each["name"] for each in differences] == ["ref origin/master"]


def test_a_missing_base_ref_comes_with_the_command_that_fetches_it(tf):
    tf.git("update-ref", "-d", "refs/remotes/origin/master")
    (warning,) = tf.run("changed_files", code=1)["warnings"]
    tf.git(*warning.split("`")[1].split()[1:])
    assert tf.run("changed_files")["warnings"] == []


def test_credentials_below_root_are_in_home_for_just_that_run(either):
    either.at(Path(either.env["HOME"])).write({".config/gcloud/login": "logged in\n"})
    either.run("credentials", TFCI=f"{ENVS},rbe")
    assert either.log() == "logged in\n"
    assert either.repro("last")["status"] == "failed"
    either.run("credentials", code=1)


def test_the_profile_is_kept_but_does_not_count_in_a_verdict(either):
    record = either.run("pycpp")
    assert ([each["name"] for each in record["reports"]], record["artifacts"]) == (
        ["profile.json.gz"],
        [],
    )
    assert (either.root / "build_output/profile.json.gz").exists()
    assert either.repro("last", code=0)["verdict"] == "same"


def test_bisect_finds_the_commit_and_moves_nothing(either):
    good = either.git("rev-parse", "HEAD")
    either.commit("Harmless")
    culprit = either.write({"version.txt": "broken"}).commit("Breaks it")
    either.commit("Later")
    before = own_files(either)
    given = {"TF_BISECT_GOOD": good, "TF_BISECT_BAD": "main"}
    helpers = either.git("--exec-path")  # the image has only git's main program
    given["TFCI_DOCKER_ARGS"] = f"-v {helpers}:{helpers}:ro"
    either.run("bisect", **given, TF_BISECT_SCRIPT="ci/official/pycpp.sh")
    assert f"{culprit} is the first bad commit" in either.log()
    assert own_files(either) == before


def test_a_shell_repeats_the_script_with_its_variables(either):
    either.run("any", TF_ANY_TARGETS="//only:this")
    result = either.tfci("shell", "last", text="again\n")
    assert "//only:this" in bazel_calls(result.out)[0]
