"""The reference's examples of output. Those that need a service are checked with its own tests."""

from support.internet import BREAKS, CHECK
from support.manual import assert_shows
from support.matrices import matrix, with_matrix


def test_an_unknown_key(project):
    steps = "    steps:\n      - run: pytest\n        working-directory: python\n"
    project.write({"ci/jobs.yaml": f"jobs:\n  test:\n{steps}"})
    assert_shows("docs/reference/jobs.md", "unknown key", project.tfci("list").err)


def test_a_cell_that_is_left_out(project):
    axes = {"python": ["py311"], "platform": ["linux_x86"]}
    project.write({"ci/envs/linux_x86": "", "runtime/a": ""})
    with_matrix(project, {"pycpp": {"run": "true", "paths": ["runtime"]}}, axes=axes).commit()
    project.commit()
    printed = project.tfci("matrix", "m", "--since=HEAD~").out
    assert_shows("docs/reference/matrices.md", "none of its paths", printed)


def test_a_cell_that_runs_again(project):
    job = {"run": "true", "pass_env": ["SUITE"]}
    with_matrix(project, {"test": job}, axes={"python": ["py311"]}).commit()
    matrix(project)
    printed = project.tfci("matrix", "m", "--resume", SUITE="full").err
    assert_shows("docs/reference/matrices.md", "passed before", printed)


def test_a_change_during_a_run(project):
    project.write({"build.py": ""}).commit()
    printed = project.tfci("run", "--", "bash", "-c", "echo edit >build.py").err
    assert_shows("docs/reference/records.md", "changed during the run", printed)


def test_a_replay_that_lacks_an_ignored_file(project):
    check = "grep -q level local.cfg || true; level=$(cut -d= -f2 local.cfg || true)"
    check += '; echo "error: level is $level, expected 3"; exit 1'
    project.jobs(j=[{"name": "check", "run": check}])
    project.write({".gitignore": "local.cfg\n", "local.cfg": "level = 2\n"}).commit()
    project.run("j", code=1)
    assert_shows("docs/reference/verdicts.md", "Compared", project.tfci("repro", "last").out)


def test_downloads_that_are_not_recorded(recorded):
    printed = recorded.jobs(j=["if false; then scp builds:data.tar .; fi"]).tfci("run", "j").out
    assert_shows("docs/reference/downloads.md", "not recorded:", printed)


def test_a_commit_of_a_second_repository(recorded, internet):
    url, xla = internet.repository("xla")
    recorded.jobs(j=[f"git clone -q {url} $HOME/got", CHECK]).commit()
    green = recorded.run("j")["id"]
    xla.write({"says.txt": BREAKS}).commit("Fold constants earlier")
    printed = recorded.tfci("why", green, recorded.run("j", code=1)["id"]).out
    assert_shows("docs/reference/downloads.md", "repository https", printed)
