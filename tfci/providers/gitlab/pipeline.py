"""A GitLab pipeline with a job for each cell of each matrix. See docs/reference/workflows.md."""

import json
from collections.abc import Sequence

from tfci.config import settings
from tfci.config.matrix import DEFAULT_RUNNER, Cell
from tfci.config.workflows import Workflows
from tfci.providers.commit_files import Yaml
from tfci.providers.installation import needs_installing, setup_script
from tfci.providers.matrix_workflow import (
    MatrixWorkflow,
    cell_options,
    dashboard_command,
    is_late,
    staged_name,
    why_command,
)
from tfci.util.errors import UsageError

CHOICE = "RUN_MATRIX"  # the variable with which a schedule, or a person, starts a matrix
MAX_NEEDS = 50  # GitLab's limit

_TEMPLATE = ".tfci"
_FOLDER = "tfci_pipeline"  # artifacts and caches have to be within the checkout
_STAGING, _SITE, _JUNIT = (f"{_FOLDER}/{name}" for name in ("staging", "site", "junit.xml"))
_SINCE = '${CI_MERGE_REQUEST_DIFF_BASE_SHA:+--since "$CI_MERGE_REQUEST_DIFF_BASE_SHA"}'
_IS_A_REQUEST = '$CI_PIPELINE_SOURCE == "merge_request_event"'
# A runner's default image may have only a bare Python.
_INSTALLER = """\
install_tfci() {
  python3 -c 'import ensurepip' || { apt-get update -qq && apt-get install -qq python3-venv; }
  venv=$(mktemp -d) && python3 -m venv "$venv" && "$venv/bin/pip" install --quiet "$1" &&
    mkdir "$venv/only" && ln -s ../bin/tfci "$venv/only" && PATH=$venv/only:$PATH
}
"""


def pipeline_of(matrices: Sequence[MatrixWorkflow]) -> Yaml:
    """It has no key that holds for other jobs too, so that another pipeline can include it."""
    jobs = {_TEMPLATE: _template(matrices[0].settings)}
    for matrix in matrices:
        names = {name: f"{matrix.slug}:{name}" for name in matrix.cells}
        jobs |= {names[name]: _cell_job(matrix, cell) for name, cell in matrix.cells.items()}
        late = [names[name] for name, cell in matrix.cells.items() if is_late(cell)]
        waited = [name for name in names.values() if name not in late]
        if matrix.publishes:
            jobs[f"{matrix.slug} publish"] = _publish_job(matrix, waited)
        if matrix.has_dashboard:
            first = f"{matrix.slug} pages"
            jobs[first] = _dashboard_job(matrix, waited or late)
            if waited and late:
                jobs[f"{first} again"] = _dashboard_job(matrix, [first, *late])
            if matrix.settings.why:
                jobs[why := f"{matrix.slug}: why"] = _why_job(matrix, first)
                jobs[f"{first} causes"] = _dashboard_job(matrix, [why])
    for name, job in jobs.items():
        if len(job.get("needs", ())) > MAX_NEEDS:
            raise UsageError(
                f"job '{name}' needs {len(job['needs'])} others, and GitLab allows {MAX_NEEDS}",
                "split the matrix.",
            )
    return jobs


def _template(given: Workflows) -> Yaml:
    variables = {"GIT_DEPTH": "0"}
    variables |= {"GIT_SUBMODULE_STRATEGY": "recursive"} if given.submodules else {}
    variables |= {settings.HOST_IMAGE.name: "$CI_JOB_IMAGE"} if given.image else {}
    before = [
        # The runner's helper made the checkout, as another user than the image's.
        '[ -O .git ] || git config --global --add safe.directory "*"',
        f"mkdir -p {_STAGING} && echo '*' >{_FOLDER}/.gitignore",
        _INSTALLER * needs_installing(given) + setup_script(given, "install_tfci"),
    ]
    image = {"image": given.image} if given.image else {}
    return image | {"variables": variables, "before_script": [*filter(None, before)]}


def _rules(matrix: MatrixWorkflow, *, only_if: str = "") -> list[Yaml]:
    triggers, conditions = matrix.triggers, [f'${CHOICE} == "{matrix.slug}"']
    if "pull_request" in triggers and not only_if:
        conditions.append(_IS_A_REQUEST)
    elif "merge_group" in triggers and not only_if:
        conditions.append('$CI_MERGE_REQUEST_EVENT_TYPE == "merge_train"')
    if "push" in triggers:
        conditions.append(f'$CI_PIPELINE_SOURCE == "push" && {_on_the_branch(matrix)}')
    if matrix.schedules:
        conditions.append(f'$CI_PIPELINE_SOURCE == "schedule" && ${CHOICE} == null')
    return [{"if": f"{each} && ({only_if})" if only_if else each} for each in conditions]


def _on_the_branch(matrix: MatrixWorkflow) -> str:
    """A merge request's pipeline has no branch."""
    return f"$CI_COMMIT_BRANCH == {json.dumps(matrix.settings.branch, ensure_ascii=False)}"


def _tfci(matrix: MatrixWorkflow, verb: str, *options: str) -> list[str]:
    # A retried job keeps the time at which its pipeline was created.
    day = '--date "${CI_PIPELINE_CREATED_AT%%T*}" --respin "${RESPIN:-0}"' * matrix.is_nightly
    return [matrix.command(verb, *options, f'--staging "$CI_PROJECT_DIR/{_STAGING}"', day)]


def _cell_job(matrix: MatrixWorkflow, cell: Cell) -> Yaml:
    options = (cell_options(cell), _SINCE * matrix.leaves_cells_out, f"--junit {_JUNIT}")
    return {
        "extends": _TEMPLATE,
        "rules": _rules(matrix),
        "needs": [f"{matrix.slug}:{name}" for name in cell.needs],
        **({} if cell.runner == DEFAULT_RUNNER else {"tags": [cell.runner]}),
        **({"allow_failure": True} if cell.optional else {}),
        **({"interruptible": True} if matrix.is_a_presubmit and not matrix.publishes else {}),
        "variables": {"CELL": cell.name},
        "script": _tfci(matrix, "matrix", *options),
        "artifacts": {
            "when": "always",
            "paths": [f"{_STAGING}/*/*/{staged_name(cell)}"],
            "reports": {"junit": _JUNIT},
        },
    }


def _publish_job(matrix: MatrixWorkflow, waited: list[str]) -> Yaml:
    environment = matrix.settings.environment
    return {
        "extends": _TEMPLATE,
        "rules": _rules(matrix, only_if=f"{_on_the_branch(matrix)} || $CI_COMMIT_TAG"),
        "needs": waited,
        "resource_group": f"tfci-{matrix.slug}",
        # With no password, twine trades the job's identity for PyPI's token.
        "id_tokens": {"PYPI_ID_TOKEN": {"aud": "pypi"}},
        **({"environment": environment} if environment else {}),
        "script": _tfci(matrix, "publish"),
        # Where no destination is set, this is all that outlives the worker.
        "artifacts": {"paths": [f"{matrix.output_folder}/published"]},
    }


def _why_job(matrix: MatrixWorkflow, dashboard: str) -> Yaml:
    rules = [rule | {"when": "always"} for rule in _rules(matrix, only_if=_on_the_branch(matrix))]
    return {
        "extends": _TEMPLATE,
        "rules": rules,
        "needs": [dashboard],
        "allow_failure": True,
        "script": [why_command(matrix.settings, _SITE, _STAGING)],
        "artifacts": {"paths": [f"{_STAGING}/tfci-why"]},
    }


def _dashboard_job(matrix: MatrixWorkflow, needs: list[str]) -> Yaml:
    # A red night is the one that people come to see.
    rules = [rule | {"when": "always"} for rule in _rules(matrix, only_if=_on_the_branch(matrix))]
    return {
        "extends": _TEMPLATE,
        "rules": rules,
        "needs": [{"job": name, "artifacts": ":" in name} for name in needs],
        "resource_group": "tfci-dashboard",
        # Only a green pipeline's artifacts can be had by the branch's name.
        "cache": {"key": "tfci-dashboard", "paths": [_SITE]},
        "script": [dashboard_command(matrix.settings, _STAGING, _SITE)],
        "artifacts": {"paths": [_SITE]},
        **({"pages": {"publish": _SITE}} if matrix.settings.pages else {}),
    }
