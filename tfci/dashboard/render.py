"""The templates, which escape all that they are given, and the files that pages share."""

import base64
import functools
import hashlib
from datetime import date, timezone
from pathlib import Path

import jinja2

import tfci
from tfci.dashboard.branches import STALE_AFTER_DAYS
from tfci.dashboard.causes import in_words
from tfci.dashboard.failures import NEW_FOR_DAYS
from tfci.dashboard.fragments import cell_name, job_and_envs, sign, square
from tfci.dashboard.summary import shortened
from tfci.model import phrases
from tfci.model.record import parse_time
from tfci.sandbox.kinds import describe_sandbox
from tfci.util.plain_text import without_codes, without_controls

_HERE = Path(__file__).parent
_STYLES = ("base.css", "lists.css", "run.css")
_SCRIPTS = (
    "ansi.js",
    "page.js",
    "filters.js",
    "grid.js",
    "log_parts.js",
    "log_search.js",
    "log.js",
    "live.js",
)


def comparison_name(run_id: str, before_id: str) -> str:
    return f"{run_id}.since-{before_id}.html"


def render(template: str, **context: object) -> str:
    return _environment().get_template(template).render(context)


@functools.cache
def assets() -> dict[str, str]:
    def joined(names: tuple[str, ...]) -> str:
        return "\n".join((_HERE / "assets" / name).read_text("utf-8") for name in names)

    return {"assets/site.css": joined(_STYLES), "assets/site.js": joined(_SCRIPTS)}


@functools.cache
def design_version() -> str:
    """Changes with anything in this package, which makes a site's pages out of date."""
    digest = hashlib.sha256(tfci.__version__.encode())
    for pattern in ("*.py", "templates/*", "assets/*"):
        for path in sorted(_HERE.glob(pattern)):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,  # which costs more than it saves
    )
    environment.globals |= {
        "design": design_version(),
        "assets": assets(),
        "comparison_name": comparison_name,
        "cell_name": cell_name,
        "job_and_envs": job_and_envs,
        "square": square,
        "new_for_days": NEW_FOR_DAYS,
        "stale_after_days": STALE_AFTER_DAYS,
    }
    environment.filters |= {
        "in_words": in_words,
        "shortened": shortened,
        "step_title": phrases.step_title,
        "duration": phrases.duration,
        "size": phrases.size,
        "sandbox": describe_sandbox,
        "machine": phrases.machine,
        "headline": phrases.headline,
        "sign": sign,
        "words": lambda status: status.replace("_", " "),
        "day": lambda text: "{0:%b} {0.day}".format(date.fromisoformat(text)),
        "time": lambda text: f"{parse_time(text).astimezone(timezone.utc):%Y-%m-%d %H:%M} UTC",
        "counted": lambda count, noun: f"{count:,} {noun}{'s' * (count != 1)}",
        "uncoloured": lambda text: without_controls(without_codes(text)),
        "csp_hash": lambda text: base64.b64encode(hashlib.sha256(text.encode()).digest()).decode(),
    }
    return environment
