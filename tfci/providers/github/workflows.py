"""GitHub Actions workflows that spread a matrix over workers. See docs/reference/workflows.md."""

import re
from collections.abc import Sequence

from tfci.config import settings
from tfci.config.matrix import DEFAULT_RUNNER, Cell, file_name
from tfci.providers.commit_files import Yaml
from tfci.providers.github import steps
from tfci.providers.github.dashboard_job import dashboard_job, why_job
from tfci.providers.matrix_workflow import MatrixWorkflow, cell_options, is_late, staged_name
from tfci.util.errors import UsageError

MAX_CELLS_IN_A_JOB = 256  # GitHub's limit

_OWN_JOBS = (
    "start",
    "publish",
    "dashboard",
    "dashboard-again",
    "dashboard-why",
    "dashboard-causes",
)
# A re-run keeps the time at which the run was created.
_FIX_DATE = (
    'time=$(gh api "repos/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID" --jq .created_at)\n'
    'echo "date=${time:0:10}" >>"$GITHUB_OUTPUT"\n'
)
# Any other run is alone in its group.
_ONE_FOR_A_PULL_REQUEST = {
    "group": "${{ github.workflow }}-${{ github.event.pull_request.number || github.run_id }}",
    "cancel-in-progress": "${{ github.event_name == 'pull_request' }}",
}
_BASE = "${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}"


def workflow_of(matrix: MatrixWorkflow) -> Yaml:
    if "${{" in matrix.name:
        raise UsageError(f"GitHub would evaluate the name '{matrix.name}'", "rename that matrix.")
    groups: dict[str, list[Cell]] = {}
    for cell in matrix.cells.values():
        groups.setdefault(_job_id(cell), []).append(cell)
    jobs = {"start": _start_job(matrix)} if matrix.is_nightly else {}
    jobs |= {name: _cells_job(matrix, cells) for name, cells in groups.items()}
    late = [name for name, cells in groups.items() if is_late(cells[0])]
    waited = [name for name in groups if name not in late]
    if matrix.publishes:
        jobs["publish"] = _publish_job(matrix, waited)
    if matrix.has_dashboard:
        jobs["dashboard"] = dashboard_job(matrix.settings, waited or late)
        if waited and late:
            jobs["dashboard-again"] = dashboard_job(matrix.settings, ["dashboard", *late])
        if matrix.settings.why:
            jobs["dashboard-why"] = why_job(matrix.settings)
            jobs["dashboard-causes"] = dashboard_job(matrix.settings, ["dashboard-why"])
    return {
        "name": matrix.name,
        "on": _events(matrix),
        "permissions": {"contents": "read"},
        **({"concurrency": _ONE_FOR_A_PULL_REQUEST} if "pull_request" in matrix.triggers else {}),
        "env": {settings.DISK_CACHE.name: "1"},
        "jobs": jobs,
    }


def _events(matrix: MatrixWorkflow) -> Yaml:
    events: Yaml = {each: {} for each in ("pull_request", "merge_group") if each in matrix.triggers}
    if "push" in matrix.triggers:
        events["push"] = {"branches": [matrix.settings.branch]}
    if matrix.schedules:
        events["schedule"] = [{"cron": each} for each in matrix.schedules]
    respin = {"description": "1 or higher for a fix on the same day", "default": "0"}
    by_hand = {"inputs": {"respin": respin}} if matrix.is_nightly else {}
    return events | {"workflow_dispatch": by_hand}


def _start_job(matrix: MatrixWorkflow) -> Yaml:
    return {
        "runs-on": matrix.settings.runs_on,
        "permissions": {"actions": "read"},
        "outputs": {"date": "${{ steps.day.outputs.date }}"},
        "steps": [{"id": "day", "env": {"GH_TOKEN": "${{ github.token }}"}, "run": _FIX_DATE}],
    }


def _cells_job(matrix: MatrixWorkflow, cells: Sequence[Cell]) -> Yaml:
    first = cells[0]
    if len(cells) > MAX_CELLS_IN_A_JOB:
        raise UsageError(
            f"job '{first.job}' of matrix '{matrix.name}' has {len(cells)} cells, "
            f"and GitHub allows {MAX_CELLS_IN_A_JOB}",
            "split the matrix.",
        )
    needed = {_job_id(matrix.cells[name]) for cell in cells for name in cell.needs}
    is_plain = first.runner == DEFAULT_RUNNER
    options, env = cell_options(first), {"CELL": "${{ matrix.cell }}"}
    if matrix.leaves_cells_out:
        options, env["BASE"] = options + ' ${BASE:+--since "$BASE"}', _BASE
    secrets = sorted({name for step in matrix.jobs[first.job].steps for name in step.secrets})
    keep = {
        "name": "tfci-${{ matrix.cell }}.${{ github.run_attempt }}",
        "path": f"{steps.STAGING}/*/*/${{{{ matrix.runs }}}}",
        "include-hidden-files": True,
    }
    has_date = " && needs.start.result == 'success'" * matrix.is_nightly
    job: Yaml = {
        "name": "${{ matrix.cell }}",
        "needs": ["start"] * matrix.is_nightly + sorted(needed),
        # One needed cell's failure must not skip the cells that need another.
        "if": needed and f"${{{{ !cancelled(){has_date} }}}}",
        "runs-on": matrix.settings.runs_on if is_plain else ["self-hosted", first.runner],
        "continue-on-error": first.optional,
        "strategy": {"fail-fast": False, "matrix": {"include": [*map(_entry, cells)]}},
        "steps": [
            *steps.setup(matrix.settings),
            *(steps.caches() if is_plain else []),  # a labelled runner keeps its own
            *([steps.download_staged("${{ matrix.inputs }}")] if needed else []),
            _tfci(matrix, "matrix", options, secrets, env),
            {"if": "${{ always() }}", "uses": steps.UPLOAD, "with": keep},
        ],
    }
    return {key: value for key, value in job.items() if value}


def _publish_job(matrix: MatrixWorkflow, waited: list[str]) -> Yaml:
    given = matrix.settings
    keep = {
        "name": "published.${{ github.run_attempt }}",
        "path": f"{matrix.output_folder}/published",
        "if-no-files-found": "ignore",
    }
    return {
        "needs": ["start"] * matrix.is_nightly + waited,
        "if": steps.is_trusted(given, tags=True),
        "runs-on": given.runs_on,
        "concurrency": f"tfci-{matrix.slug}",
        # With no password, twine trades the job's identity for PyPI's token.
        "permissions": {"contents": "read", "id-token": "write"},
        **({"environment": given.environment} if given.environment else {}),
        "steps": [
            *steps.setup(given),
            steps.download_staged("tfci-*"),
            _tfci(matrix, "publish", "", given.secrets, {}),
            # Where no destination is set, this is all that outlives the worker.
            {"uses": steps.UPLOAD, "with": keep},
        ],
    }


def _tfci(
    matrix: MatrixWorkflow, verb: str, options: str, secrets: Sequence[str], env: Yaml
) -> Yaml:
    words = [options, '--staging "$RUNNER_TEMP/staging"']
    if matrix.is_nightly:
        env |= {"DATE": "${{ needs.start.outputs.date }}", "RESPIN": "${{ inputs.respin || 0 }}"}
        words.append('--date "$DATE" --respin "$RESPIN"')
    env |= {name: f"${{{{ secrets.{name} }}}}" for name in secrets}
    run = steps.in_place_of_the_shell(matrix.settings.command, matrix.command(verb, *words))
    return {"run": run} | ({"env": env} if env else {})


def _job_id(cell: Cell) -> str:
    kind = [cell.runner] * (cell.runner != DEFAULT_RUNNER) + ["optional"] * cell.optional
    name = file_name(cell.job, kind)
    is_valid = re.match(r"[A-Za-z_]", name) and name not in _OWN_JOBS
    return name if is_valid else f"job-{name}"


def _entry(cell: Cell) -> Yaml:
    inputs = {"inputs": f"tfci-@({'|'.join(cell.needs)}).*"} if cell.needs else {}
    return {"cell": cell.name, "runs": staged_name(cell), **inputs}
