"""GitHub Actions workflows that spread a matrix over workers. docs/matrices.md describes them."""

import re
import shlex
from collections.abc import Sequence
from typing import Any

import yaml

from tfci.config import settings
from tfci.config.jobs import cells_of
from tfci.config.matrix import DEFAULT_RUNNER, Cell, file_name
from tfci.config.release import is_nightly, is_staged
from tfci.config.workflows import EVENTS, Workflows
from tfci.providers.github.dashboard_job import dashboard_job
from tfci.providers.github.steps import STAGING, UPLOAD, Yaml, download_staged, is_trusted, setup
from tfci.session import Session
from tfci.util.errors import UsageError
from tfci.util.lists import split_list

FOLDER = ".github/workflows"
HEADER = "# Written by `tfci workflow github` from ci/jobs.yaml. Change that, and not this file.\n"
MAX_CELLS_IN_A_JOB = 256  # GitHub's limit

_OWN_JOBS = ("start", "publish", "dashboard", "dashboard-again")
# A re-run keeps the time at which the run was created.
_FIX_DATE = (
    'time=$(gh api "repos/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID" --jq .created_at)\n'
    'echo "date=${time:0:10}" >>"$GITHUB_OUTPUT"\n'
)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def workflows(session: Session) -> dict[str, str]:
    """By file name: one for each matrix that has triggers, or for each if none has."""
    defined = session.checkout.jobs
    return {
        f"tfci-{file_name(name, ())}.yml": HEADER
        + yaml.dump(_Workflow(session, name).document(), None, _Dumper, width=1000, sort_keys=False)
        for name in defined.workflows.triggers or defined.matrices
    }


class _Workflow:
    def __init__(self, session: Session, name: str) -> None:
        if "${{" in name:
            raise UsageError(f"GitHub would evaluate the name '{name}'", "rename that matrix.")
        self._name = name
        self._defined = session.checkout.jobs
        self._settings: Workflows = self._defined.workflows
        self._cells = {cell.name: cell for cell in cells_of(self._defined, name)}
        config = session.compose(session.checkout, next(iter(self._cells.values())).selection)
        self._output_folder = settings.OUTPUT_DIR.text(config.values)
        self._is_nightly = is_nightly(config)
        self._publishes = is_staged(config)

    def document(self) -> Yaml:
        groups: dict[str, list[Cell]] = {}
        for cell in self._cells.values():
            groups.setdefault(_job_id(cell), []).append(cell)
        jobs = {"start": self._start()} if self._is_nightly else {}
        jobs |= {name: self._cells_job(cells) for name, cells in groups.items()}
        # A special runner may be away for a day, and an optional cell must not hold the rest.
        late = [n for n, (c, *_) in groups.items() if c.optional and c.runner != DEFAULT_RUNNER]
        waited = [name for name in groups if name not in late]
        if self._publishes:
            jobs["publish"] = self._publish_job(waited)
        if self._has_dashboard():
            jobs["dashboard"] = dashboard_job(self._settings, waited or late)
            if waited and late:
                jobs["dashboard-again"] = dashboard_job(self._settings, ["dashboard", *late])
        permissions = {"contents": "read"}
        return {"name": self._name, "on": self._events(), "permissions": permissions, "jobs": jobs}

    def _has_dashboard(self) -> bool:
        if self._settings.dashboard is not None:
            return self._name in self._settings.dashboard
        return self._is_nightly or "schedule" in self._events()

    def _events(self) -> Yaml:
        triggers = self._settings.triggers.get(self._name, ())
        events: Yaml = {"pull_request": {}} if "pull_request" in triggers else {}
        if "push" in triggers:
            events["push"] = {"branches": [self._settings.branch]}
        if schedule := [{"cron": each} for each in triggers if each not in EVENTS]:
            events["schedule"] = schedule
        respin = {"description": "1 or higher for a fix on the same day", "default": "0"}
        by_hand = {"inputs": {"respin": respin}} if self._is_nightly else {}
        return events | {"workflow_dispatch": by_hand}

    def _start(self) -> Yaml:
        return {
            "runs-on": self._settings.runs_on,
            "permissions": {"actions": "read"},
            "outputs": {"date": "${{ steps.day.outputs.date }}"},
            "steps": [{"id": "day", "env": {"GH_TOKEN": "${{ github.token }}"}, "run": _FIX_DATE}],
        }

    def _cells_job(self, cells: Sequence[Cell]) -> Yaml:
        first = cells[0]
        if len(cells) > MAX_CELLS_IN_A_JOB:
            raise UsageError(
                f"job '{first.job}' of matrix '{self._name}' has {len(cells)} cells, "
                f"and GitHub allows {MAX_CELLS_IN_A_JOB}",
                "split the matrix.",
            )
        needed = {_job_id(self._cells[name]) for cell in cells for name in cell.needs}
        is_plain = first.runner == DEFAULT_RUNNER
        options = '--only "cell=$CELL" --logs --no-publish'
        options += "" if is_plain else f" --runner {first.runner}"
        env = {"CELL": "${{ matrix.cell }}"}
        if self._leaves_cells_out():
            options += ' ${BASE:+--since "$BASE"}'
            env["BASE"] = "${{ github.event.pull_request.base.sha }}"
        secrets = sorted({n for step in self._defined.jobs[first.job].steps for n in step.secrets})
        keep = {
            "name": "tfci-${{ matrix.cell }}.${{ github.run_attempt }}",
            "path": f"{STAGING}/*/*/${{{{ matrix.runs }}}}",
            "include-hidden-files": True,
        }
        job: Yaml = {
            "name": "${{ matrix.cell }}",
            "needs": ["start"] * self._is_nightly + sorted(needed),
            # One needed cell's failure must not skip the cells that need another.
            "if": needed and self._unless_cancelled(),
            "runs-on": self._settings.runs_on if is_plain else ["self-hosted", first.runner],
            "continue-on-error": first.optional,
            "strategy": {"fail-fast": False, "matrix": {"include": [*map(_entry, cells)]}},
            "steps": [
                *setup(self._settings),
                *([download_staged("${{ matrix.inputs }}")] if needed else []),
                self._tfci("matrix", options, secrets, env),
                {"if": "${{ always() }}", "uses": UPLOAD, "with": keep},
            ],
        }
        return {key: value for key, value in job.items() if value}

    def _leaves_cells_out(self) -> bool:
        has_paths = any(self._defined.jobs[cell.job].paths for cell in self._cells.values())
        return has_paths and "pull_request" in self._events() and not self._publishes

    def _unless_cancelled(self) -> str:
        has_date = " && needs.start.result == 'success'" if self._is_nightly else ""
        return f"${{{{ !cancelled(){has_date} }}}}"

    def _publish_job(self, waited: list[str]) -> Yaml:
        keep = {
            "name": "published.${{ github.run_attempt }}",
            "path": f"{self._output_folder}/published",
            "if-no-files-found": "ignore",
        }
        return {
            "needs": ["start"] * self._is_nightly + waited,
            "if": is_trusted(self._settings, tags=True),
            "runs-on": self._settings.runs_on,
            "concurrency": f"tfci-{file_name(self._name, ())}",
            "steps": [
                *setup(self._settings),
                download_staged("tfci-*"),
                self._tfci("publish", "", self._settings.secrets, {}),
                # Where no destination is set, this is all that outlives the worker.
                {"uses": UPLOAD, "with": keep},
            ],
        }

    def _tfci(self, command: str, options: str, secrets: Sequence[str], env: Yaml) -> Yaml:
        words = [self._settings.command, command, shlex.quote(self._name), options]
        words.append('--staging "$RUNNER_TEMP/staging"')
        if self._is_nightly:
            env |= {
                "DATE": "${{ needs.start.outputs.date }}",
                "RESPIN": "${{ inputs.respin || 0 }}",
            }
            words.append('--date "$DATE" --respin "$RESPIN"')
        env |= {name: f"${{{{ secrets.{name} }}}}" for name in secrets}
        return {"run": " ".join(filter(None, words))} | ({"env": env} if env else {})


def _job_id(cell: Cell) -> str:
    kind = [cell.runner] * (cell.runner != DEFAULT_RUNNER) + ["optional"] * cell.optional
    name = file_name(cell.job, kind)
    is_valid = re.match(r"[A-Za-z_]", name) and name not in _OWN_JOBS
    return name if is_valid else f"job-{name}"


def _entry(cell: Cell) -> Yaml:
    envs = split_list(cell.selection)
    inputs = {"inputs": f"tfci-@({'|'.join(cell.needs)}).*"} if cell.needs else {}
    return {
        "cell": cell.name,
        "runs": file_name(cell.job, envs, [*cell.variables.values()]),
        **inputs,
    }
