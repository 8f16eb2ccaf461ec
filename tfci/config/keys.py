"""The keys of ci/jobs.yaml. Validation, the manual and the JSON Schema come from here."""

from typing import Any

from msgspec import Struct

Shape = dict[str, Any]  # a part of a JSON Schema


class Key(Struct, frozen=True):
    shape: Shape
    meaning: str
    required: bool = False


class Section(Struct, frozen=True):
    title: str
    keys: dict[str, Key]
    # For what GitHub and GitLab call things: our key, or else a sentence.
    other_spellings: dict[str, str] = {}

    def hint_for(self, name: str) -> str | None:
        found = self.other_spellings.get(name) or name.replace("-", "_")
        return (
            f"tfci calls that `{found}`." if found in self.keys else self.other_spellings.get(name)
        )


def _list_of(shape: Shape) -> Shape:
    return {"type": ["array", "null"], "items": shape}


def _by_name(shape: Shape) -> Shape:
    return {"type": ["object", "null"], "additionalProperties": shape}


def _section(name: str) -> Shape:
    return {"$ref": f"#/definitions/{name}"}


MAX_RETRIES = 10
WHEN = ("success", "failure", "always")

# tfci keeps each value as typed, where an editor takes 3.10 for a number.
_TEXT: Shape = {"type": ["string", "number", "boolean"]}
_TEXTS = _list_of(_TEXT)
_FLAG: Shape = {"type": "boolean"}
_TIME: Shape = {"type": "string", "pattern": r"^ *(\d+ *h)? *(\d+ *m)? *(\d+ *s)? *$"}
_VARIABLES = _by_name({"type": [*_TEXT["type"], "null"]})
_RULES = _list_of(_by_name({"anyOf": [_TEXT, _TEXTS]}))

_IN_MINUTES = "tfci calls that `timeout`, and it takes a unit, as in 30m."
_IMAGE = "set TFCI_DOCKER_IMAGE under the job's `env`, or list its programs under `tools`."
_IN_A_MATRIX = "list the job in one of the `matrices` at the top, with `axes` or `values`."
_CONDITION = "test that in the step's bash. A job has `paths`, and a step has `when`."
_RUNNER = "a matrix has `runners` for that, and `workflows` has `runs_on`."

FILE = Section(
    "At the top",
    {
        "default": Key(
            {"anyOf": [_TEXT, _TEXTS]}, "The envs, unless `-e` or `$TFCI` names others."
        ),
        "pass_env": Key(_TEXTS, "Globs of the caller's variables that every step gets."),
        "version_file": Key(_TEXT, "The file with a release's version. `VERSION` if left out."),
        "jobs": Key(_by_name(_section("job")), "The jobs, by name."),
        "matrices": Key(_by_name(_section("matrix")), "The matrices, by name."),
        "workflows": Key(_section("workflows"), "What `tfci workflow` writes."),
    },
    {
        **dict.fromkeys(("env", "variables"), "put them under a job's `env`, or into an env file."),
        **dict.fromkeys(("on", "workflow"), "tfci has `triggers` under `workflows` for that."),
        "defaults": "jobs can share keys through YAML's anchors and `<<`.",
        "stages": "a job's `needs` decides the order.",
        "image": _IMAGE,
        "matrix": "matrices",
    },
)
JOB = Section(
    "In a job",
    {
        "description": Key(_TEXT, "Shown by `tfci list`."),
        "steps": Key(_list_of(_section("step")), "A list of steps.", required=True),
        "envs": Key(_TEXTS, "Envs that this job adds to those of `-e` or `$TFCI`."),
        "env": Key(_VARIABLES, "Variables for all its steps, by name."),
        "pass_env": Key(_TEXTS, "More of the caller's variables, for this job."),
        "tools": Key(_TEXTS, "Packages to add to the toolchain. `$NAME` stands for a variable."),
        "working_directory": Key(_TEXT, "Where its steps run, from the root."),
        "timeout": Key(_TIME, "The limit for all its steps together, such as `1h`."),
        "services": Key(_by_name(_section("service")), "Servers for its steps, by name."),
        "needs": Key(_TEXTS, "Jobs whose artifacts this one gets."),
        "paths": Key(_TEXTS, "Globs. `tfci matrix --since` skips the job unless one has changed."),
        "artifacts": Key(_TEXTS, "Globs under `$TFCI_OUTPUT_DIR`. Everything if left out."),
        "reports": Key(_TEXTS, "Globs of test reports, under `$TFCI_OUTPUT_DIR` or the root."),
    },
    {
        **dict.fromkeys(
            ("script", "run", "before_script"), "list it under `steps`, as `- run: ...`."
        ),
        **dict.fromkeys(("image", "container"), _IMAGE),
        **dict.fromkeys(("strategy", "matrix", "parallel"), _IN_A_MATRIX),
        **dict.fromkeys(("if", "rules", "only", "except", "when"), _CONDITION),
        **dict.fromkeys(("runs-on", "tags"), _RUNNER),
        **dict.fromkeys(
            ("continue-on-error", "allow_failure"),
            "a step has `continue_on_error` for that, and a matrix has `optional`.",
        ),
        **dict.fromkeys(("dependencies", "stage"), "needs"),
        "after_script": "add a step with `when: always`.",
        "changes": "paths",
        "defaults": "a job has `working_directory`, and its steps are always bash.",
        "extends": "use YAML's anchors and `<<`.",
        "name": "description",
        "outputs": "write files to $TFCI_OUTPUT_DIR, and name this job under another's `needs`.",
        "paths-ignore": 'tfci has `paths` for that, as in ["**", "!docs/**"].',
        "retry": "a step has `retries` for that.",
        "timeout-minutes": _IN_MINUTES,
        "variables": "env",
    },
)
STEP = Section(
    "In a step",
    {
        "name": Key(_TEXT, "`step 1` and so on if left out."),
        "run": Key(_TEXT, "Its bash.", required=True),
        "env": Key(_VARIABLES, "Variables for this step alone, by name."),
        "secrets": Key(
            _TEXTS, "The caller's variables that only this step gets. They are always masked."
        ),
        "working_directory": Key(_TEXT, "Where it runs, from the root. The job's if left out."),
        "timeout": Key(_TIME, "For each attempt, such as `90s`, `30m` or `1h30m`."),
        "retries": Key(
            {"type": "integer", "minimum": 0, "maximum": MAX_RETRIES},
            f"How often it runs again after a failure, up to {MAX_RETRIES}.",
        ),
        "when": Key(
            {"enum": WHEN}, "`success` if left out; `failure` after a failed step; or `always`."
        ),
        "continue_on_error": Key(_FLAG, "With `true`, its failure does not fail the job."),
    },
    {
        **dict.fromkeys(("uses", "with"), "a step is bash under `run`, and programs are `tools`."),
        "allow_failure": "continue_on_error",
        "envs": "`envs` goes with the job. A step's own variables go under `env`.",
        "id": "name",
        "if": "tfci has `when: always` and `when: failure`. Test anything else in the step's bash.",
        "retry": "retries",
        "script": "run",
        "shell": "a step is always bash, which can start any other program.",
        "timeout-minutes": _IN_MINUTES,
        "variables": "env",
    },
)
SERVICE = Section(
    "In a service",
    {
        "image": Key(_TEXT, "Its image. `$NAME` stands for a variable."),
        "run": Key(_TEXT, "Bash that starts it from the job's tools, or the image's command."),
        "env": Key(_VARIABLES, "Its variables, by name."),
        "ready": Key(_TEXT, "A command that passes once it is ready."),
        "timeout": Key(_TIME, "How long it may take to get ready. `60s` if left out."),
    },
    {
        **dict.fromkeys(("ports", "alias"), "leave it out: steps reach a service on localhost."),
        **dict.fromkeys(("options", "healthcheck"), "a health check's command goes under `ready`."),
        **dict.fromkeys(("variables", "environment"), "env"),
        "command": "run",
        "name": "image",
    },
)
MATRIX = Section(
    "In a matrix",
    {
        "jobs": Key(_TEXTS, "The jobs that each combination runs.", required=True),
        "axes": Key(
            _by_name(_TEXTS),
            "Lists of envs, by name. A cell is one job with one env from each list.",
        ),
        "values": Key(_by_name(_TEXTS), "More axes: lists of plain values, by variable."),
        "per": Key(_by_name(_TEXTS), "By job, the only axes that it varies over."),
        "envs": Key(_TEXTS, "Envs that follow those of the axes in every cell."),
        "exclude": Key(
            _RULES, "Rules for cells to leave out. A rule gives values for axes or for `job`."
        ),
        "include": Key(_RULES, "More cells. An axis that one leaves out has its first value."),
        "optional": Key(_RULES, "Rules for cells whose failure does not fail the matrix."),
        "runners": Key(
            _by_name(_RULES), "Rules by runner label, for cells that need a special worker."
        ),
        "isolate": Key(
            _FLAG, "With `true`, each cell gets its own copy of one snapshot of the checkout."
        ),
    },
    {
        **dict.fromkeys(("continue-on-error", "allow_failure"), "optional"),
        "fail-fast": "`tfci matrix --fail-fast` does that.",
        "matrix": "lists of envs go under `axes`, and lists of plain values under `values`.",
        "max-parallel": "`tfci matrix --jobs N` does that.",
        "runs-on": "runners",
    },
)
WORKFLOWS = Section(
    "In workflows",
    {
        "command": Key(_TEXT, "How a worker calls tfci. `tfci` if left out."),
        "setup": Key(
            _TEXT, "A command that installs it. If left out, the tfci that wrote the file."
        ),
        "branch": Key(_TEXT, "For `push`, and for publishing. `main` if left out."),
        "runs_on": Key(_TEXT, "GitHub's worker for cells that name no runner."),
        "image": Key(_TEXT, "The image of GitLab's jobs. The runner's own if left out."),
        "submodules": Key(_FLAG, "Whether workers fetch them. If left out, where there are any."),
        "lfs": Key(_FLAG, "The same for Git LFS files, on GitHub."),
        "environment": Key(_TEXT, "The service's environment for the job that publishes."),
        "secrets": Key(_TEXTS, "Those that only the job that publishes gets."),
        "triggers": Key(
            _by_name(_TEXTS), "By matrix: `pull_request`, `merge_group`, `push`, or UTC schedules."
        ),
        "dashboard": Key(
            _TEXTS,
            "The matrices that publish the dashboard. Nightly and scheduled ones if left out.",
        ),
        "pages": Key(_FLAG, "`false` keeps the dashboard off the service's Pages."),
        "why": Key(
            _TEXT,
            "A time, such as `30m`, in which `tfci why --new` then searches. None if left out.",
        ),
        "diff_lines": Key(
            _TEXT, "The dashboard's `--diff-lines`. `0` keeps the source's lines off it."
        ),
    },
    {"on": "triggers"},
)
SECTIONS = {"job": JOB, "step": STEP, "service": SERVICE, "matrix": MATRIX, "workflows": WORKFLOWS}
TEMPLATE_KEY = r"^(\.|x-)"  # at the top, a place for anchors that tfci does not read
