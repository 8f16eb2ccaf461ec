"""`tfci run --repeat`."""

from support.searches import job_of

EVERY_THIRD_TIME = "echo >>../count; (($(wc -l <../count) % 3 == 0))"


def test_it_measures_how_often_a_job_fails(project):
    result = job_of(project, EVERY_THIRD_TIME).run("check", "--repeat=6", code=1)
    rate = result["repeat"]
    assert (rate["runs"], rate["failed"], result["status"]) == (6, 2, "failed")
    assert rate["interval"] == [0.0968, 0.7]  # Wilson's, as statistical tables give it
    assert rate["ids"] == [run["id"] for run in reversed(project.tfci("runs", "--json").json)]


def test_it_names_the_tests_that_fail(project):
    script = f"""
        if {EVERY_THIRD_TIME}; then result='<failure/>'; fi
        echo "<testsuite><testcase name='steady'/><testcase name='shaky'>$result</testcase>
        </testsuite>" >"$TFCI_OUTPUT_DIR/junit.xml"; [[ ! $result ]]
    """
    project.jobs(check={"steps": [script], "reports": ["junit.xml"]})
    rate = project.tfci("run", "check", "--repeat=3").out.split("Flake rate")[1]
    assert rate.split("\n", 2)[2].split() == ["1", "of", "3", "shaky"]
    assert "1 of 3 runs failed: 33%" in rate


def test_it_exits_with_0_if_all_pass_and_stops_at_an_error(project):
    assert job_of(project, "false").run("check", "--repeat=2")["repeat"]["rate"] == 0
    docker = {"TFCI_DOCKER_ENABLE": "1", "TFCI_DOCKER_IMAGE": "none"}
    assert project.run("check", "--repeat=5", code=125, **docker)["repeat"]["runs"] == 0
    assert len(project.tfci("runs", "--json").json) == 3
