"""The output folder takes a run's files, and harms none of the user's."""

import pytest


@pytest.mark.parametrize("name", ["docs", "docs/../docs/", "link", ".", "..", ".git/x", "docs/a"])
@pytest.mark.parametrize("command", [("run", "j"), ("matrix", "m")], ids=["run", "matrix"])
def test_a_folder_with_the_users_files_is_refused(project, name, command):
    jobs = "jobs: {j: {steps: [{run: 'echo new >$TFCI_OUTPUT_DIR/a'}]}}\nmatrices: {m: {jobs: [j]}}"
    project.write({"ci/jobs.yaml": jobs, "docs/a": "committed"})
    (project.root / "link").symlink_to("docs")
    project.commit()
    project.write({"docs/a": "edited"})
    result = project.tfci(*command, TFCI_OUTPUT_DIR=name)
    assert result.refused(2, "cannot be the output folder")
    assert project.git("status", "--porcelain", "--ignored") == "M docs/a"
    assert (project.root / "docs/a").read_text() == "edited"


def test_an_artifact_may_change_between_a_file_and_a_folder(project):
    output = project.root / "build_output"
    project.output_of("echo file >$TFCI_OUTPUT_DIR/app")
    project.output_of("cd $TFCI_OUTPUT_DIR; mkdir app; echo inside >app/main")
    assert (output / "app/main").read_text() == "inside\n"
    project.write({"build_output/app/notes": "the user's"})
    project.output_of("echo again >$TFCI_OUTPUT_DIR/app")
    assert (output / "app").read_text() == "again\n"
    assert [path.read_text() for path in output.glob("app.old*/notes")] == ["the user's"]


@pytest.mark.parametrize("closed", [">&-", "2>&-", "<&-", "<&- >&- 2>&-"])
def test_a_run_with_closed_streams_has_its_result_and_its_log(project, closed):
    project.jobs(t=["echo hello"]).launcher = ("bash", "-c", f'exec "$@" {closed}', "-")
    result = project.tfci("run", "t")
    assert (result.code, "Traceback" in result.err, project.log()) == (0, False, "hello\n")
