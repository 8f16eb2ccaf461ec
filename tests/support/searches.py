"""Histories with a planted cause, and searches for it."""

from support.clones import FAILS, PASSES


def job_of(project, script):
    """Gives the project a job `check` that fails as FAILS does when the bash condition holds."""
    fails = FAILS.removeprefix(PASSES)
    project.write({"check.sh": f"{PASSES}if {script}; then\n{fails}fi\n", "number": "0\n"})
    return project.write({".gitignore": "build_output\n"}).jobs(check=["./check.sh"])


def numbered_commits(project, count):
    """The current commit, and so many more. In each, the file `number` has its place."""
    first = project.commit("Change 0")
    stream = ""
    for n in range(1, count + 1):
        stream += f"commit refs/heads/main\ncommitter Test <test@example.com> {n} +0000\n"
        stream += f"data <<END\nChange {n}\nEND\n" + f"from {first}\n" * (n == 1)
        stream += f"M 644 inline number\ndata <<END\n{n}\nEND\n"
    project.git("fast-import", "--quiet", stdin=stream.encode())
    project.git("reset", "--quiet", "--hard")
    return project.git("rev-list", "--reverse", "HEAD").split()[-count - 1 :]


def half_of_the_time(folder, seed):
    """A bash condition. Its dice are outside the project, as a real flake's cause is."""
    throws = folder / "throws"
    throws.write_text("")
    return f"{{ echo {seed} >>{throws}; [[ $(sha256sum <{throws}) == [0-7]* ]]; }}"


def run_at(project, commit, code, **env):
    """The id of a run of `check` there."""
    project.git("checkout", "--quiet", commit)
    return project.run("check", code=code, **env)["id"]


def _report(project, command, arguments, code, env):
    result = project.tfci(command, "--json", *map(str, arguments), **env)
    assert result.code == code, result.out + result.err
    return result.json


def why(project, *arguments, code=0, **env):
    return _report(project, "why", arguments, code, env)


def bisect(project, good, *arguments, code=0, **env):
    return _report(project, "bisect", ("check", "--good", good, *arguments), code, env)


def causes(report):
    return [(cause["kind"], cause["name"]) for cause in report["causes"]]
