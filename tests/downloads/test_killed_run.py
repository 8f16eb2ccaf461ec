"""A run that was killed before it wrote its downloads down."""

from support.project import WAIT_FOR_GO, finish, wait_until


def test_diff_does_not_say_that_it_had_none(project, internet):
    internet.trusted_by(project)
    steps = [f"curl -fsS {internet.put('file', 'text')}; touch fetched; {WAIT_FOR_GO}"]
    process = project.jobs(j={"envs": ["record_downloads"], "steps": steps}).start("run", "j")
    wait_until((project.root / "fetched").exists)
    process.kill()
    finish(process)
    killed = project.tfci("show", "--json").json
    whole = project.write({"go": ""}).run("j")
    differences = project.tfci("diff", "--json", killed["id"], whole["id"]).json["differences"]
    assert len(whole["downloads"]) == 1
    assert [each for each in differences if each["kind"] == "download"] == []
