"""Logs in the forms of GitHub's and GitLab's runners, with text of our own."""

from dataclasses import dataclass, field
from datetime import datetime

import yaml

TIME = "2025-03-04T05:06:07"
WORKSPACE = "/home/runner/work/toy/toy"
BUILDS = "/builds/team/toy"
WRONG = "error: the sum is wrong"
FAIL = f"echo '{WRONG}'; exit 3"


@dataclass
class Ran:
    """A step of a GitHub job: a script, or with `uses` an action."""

    run: str = ""
    output: str = ""
    code: int = 0
    env: dict = field(default_factory=dict)
    uses: str = ""
    inputs: dict = field(default_factory=dict)
    shell: str = "/usr/bin/bash -e {0}"

    def lines(self):
        """A value's further lines are part of one entry, and so get no time."""
        yield f"##[group]Run {self.uses or self.run.splitlines()[0]}"
        yield from (f"\x1b[36;1m{line}\x1b[0m" for line in self.run.splitlines())
        yield from [] if self.uses else [f"shell: {self.shell}"]
        for title, table in (("with:", self.inputs), ("env:", self.env)):
            yield from [title] * bool(table)
            yield from (f"  {name}: {value}" for name, value in table.items())
        yield "##[endgroup]"
        yield from self.output.splitlines()
        if self.code:
            yield f"##[error]Process completed with exit code {self.code}."


FAILING = Ran(FAIL, WRONG, 3)


def checkout(commit, workspace=WORKSPACE, merge_of=(), **inputs):
    place = "refs/remotes/pull/5/merge" if merge_of else "-B main refs/remotes/origin/main"
    said = [
        "Syncing repository: team/toy",
        f"Working directory is '{workspace}'",
        f"[command]/usr/bin/git checkout --progress --force {place}",
        "HEAD is now at 0000000 Merge {1} into {0}".format(*merge_of) if merge_of else "",
        "[command]/usr/bin/git log -1 --format=%H",
        commit,
    ]
    inputs = {"repository": "team/toy", "token": "***", "fetch-depth": 1} | inputs
    return Ran(uses="actions/checkout@v4", inputs=inputs, output="\n".join(said))


def created(image, options="", alias=None):
    """The runner's lines for the job's container, or with an alias for a service's."""
    own = '--workdir /__w/toy/toy -e "HOME=/github/home" -v "/home/runner/work":"/__w"'
    kind = f"--network-alias {alias}" if alias else f'{own} --entrypoint "tail"'
    command = "" if alias else ' "-f" "/dev/null"'
    start = "##[command]/usr/bin/docker create --name c1 --label 1a --network github_network_1"
    return [f"{start} {kind} {options} -e CI=true {image}{command}"]


def actions_log(*steps, name="test", system="ubuntu-24.04", containers=(), time=TIME):
    lines = ["Current runner version: '2.322.0'", "##[group]Runner Image", f"Image: {system}"]
    lines += ["##[endgroup]", f"Complete job name: {name}", *containers]
    lines += [line for step in steps for line in step.lines()]
    lines += ["Post job cleanup.", "Cleaning up orphan processes"]
    return "".join(f"{time}.1234567Z {line}\n" for line in lines)


def workflow(*steps, **job):
    steps = [{"uses": "actions/checkout@v4"}, *steps]
    document = {"on": "push", "jobs": {"test": {"runs-on": "ubuntu-24.04", **job, "steps": steps}}}
    return {".github/workflows/ci.yml": yaml.safe_dump(document)}


def gitlab_log(commit, image, *script, code=3, after=(), said=(), executor="docker", time=TIME):
    """A script's entries are pairs of a command as it is shown, and its output."""
    seconds = int(datetime.fromisoformat(f"{time}+00:00").timestamp())

    def section(name, heading, lines):
        start = f"section_start:{seconds}:{name}\r\x1b[0K\x1b[0K\x1b[36;1m{heading}\x1b[0;m\x1b[0;m"
        return "\n".join([start, *lines, f"section_end:{seconds}:{name}\r\x1b[0K"])

    def shown(entries):
        for command, output in entries:
            yield from (f"\x1b[32;1m$ {command}\x1b[0;m", *output.splitlines())

    sources = [
        "\x1b[32;1mFetching changes with git depth set to 20...\x1b[0;m",
        f"Initialized empty Git repository in {BUILDS}/.git/",
        f"\x1b[32;1mChecking out {commit[:8]} as detached HEAD (ref is main)...\x1b[0;m",
    ]
    using = [f"\x1b[0KUsing Docker executor with image {image} ...\x1b[0;m", *said]
    ending = f"\x1b[31;1mERROR: Job failed: exit code {code}" if code else "\x1b[32;1mJob succeeded"
    return "".join(
        (
            "\x1b[0KRunning with gitlab-runner 17.9.0 (00000000)\x1b[0;m\n",
            section("prepare_executor", f'Preparing the "{executor}" executor', using),
            section("get_sources", "Getting source from Git repository", sources),
            section(
                "step_script", 'Executing "step_script" stage of the job script', shown(script)
            ),
            section("after_script", "Running after_script", shown(after)) * bool(after),
            section("cleanup_file_variables", "Cleaning up file based variables", []),
            f"{ending}\n\x1b[0;m\n",
        )
    )


def saved(project, text, name="job.log"):
    """Beside the checkout."""
    path = project.root.with_name(name)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return str(path)


def plan_of(project, log, *options):
    return project.repro(saved(project, log), "--dry-run", *options, code=0)


def scripts(plan):
    return [step["run"] for step in plan["steps"] if not step["run"].startswith("tfci-set-up")]
