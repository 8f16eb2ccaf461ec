"""The bits of HTML of which a page has thousands, and for which a macro is too slow."""

from collections.abc import Sequence
from html import escape

from markupsafe import Markup

from tfci.dashboard.cells import CellHistory

# A status has a shape as well as a colour.
_SIGNS = {"passed": "✓", "error": "!", "flaky": "~", "running": "▸", "interrupted": "▪"}
_SIGNS |= {"skipped": "\N{EN DASH}", "waiting": "…", "stale": "?", "not_run": "\N{EN DASH}"}


def sign(status: str) -> str:
    return _SIGNS.get(status, "✕")


def job_and_envs(job: str, envs: Sequence[str]) -> Markup:
    listed = ",<wbr>".join(map(escape, envs))
    return Markup(f'<b>{escape(job)}</b> <span class="envs">{listed}</span>')


def cell_name(cell: CellHistory) -> Markup:
    return job_and_envs(cell.job, cell.envs.split(","))


def square(top: str, run_id: str, status: str, label: str, count: int = 1) -> Markup:
    label = f"{status.replace('_', ' ')}: {label}" + f"; the last of {count} runs" * (count > 1)
    link = f'class="sq {escape(status)}" href="{escape(top)}runs/{escape(run_id)}.html"'
    number = f"<sub>{count}</sub>" * (count > 1)
    return Markup(f'<a {link} aria-label="{escape(label)}">{sign(status)}{number}</a>')
