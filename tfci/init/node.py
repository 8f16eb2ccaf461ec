"""A first job for a Node.js package, with npm, pnpm or yarn."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from tfci.config.project import Project
from tfci.init import skeleton
from tfci.init.manifests import json_of, text_of, within
from tfci.init.proposal import Channel, Proposal

VERSION_FILE = "VERSION"

_NODE = 24  # a release with long-term support
_TOOLS = "~/tools"  # outside the project, whose own lock stays as it is
_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}
_PNPM_BY_LOCK = {"5": "7", "6": "8"}
_SCRIPT_CALL = re.compile(r"(?:npm run|pnpm(?: run)?|yarn(?: run)?) (\w+(?:[:.-]+\w+)*)")
# For each runner, what goes before a script's command and what after it, to get a report.
_REPORTING = {
    "jest": (
        'JEST_JUNIT_OUTPUT_FILE="{report}"',
        f'--reporters=default --reporters="$HOME{_TOOLS[1:]}/lib/node_modules/jest-junit/index.js"',
    ),
    "vitest": ("", '--reporter=default --reporter=junit --outputFile.junit="{report}"'),
    "mocha": ("", '--reporter=xunit --reporter-option="output={report}"'),
    "node --test": (
        'NODE_OPTIONS="--test-reporter=spec --test-reporter-destination=stdout \\\n'
        '  --test-reporter=junit --test-reporter-destination=\\"{report}\\""',
        "",
    ),
}


class _Manager(Struct, frozen=True):
    name: str
    package: str | None  # that npm installs to get it
    install: str


def recognises(project: Project) -> bool:
    return (project.root / "package.json").is_file()


def propose(project: Project, channel: Channel) -> Proposal:
    root, manifest = project.root, within(json_of(project.root / "package.json"))
    scripts = {name: str(text) for name, text in within(manifest, "scripts").items()}
    if "no test specified" in scripts.get("test", "no test specified"):
        return skeleton.propose()
    manager, runners = _manager(root, manifest), {n: _runner(scripts[n]) for n in _tests(scripts)}
    extra = [*filter(None, [manager.package]), *["jest-junit@16"] * ("jest" in runners.values())]
    install = [f"npm install --global --prefix {_TOOLS} {shlex.join(extra)}"] if extra else []
    if manager.package:
        install += [f"PATH={_TOOLS}/bin:$PATH", 'echo "PATH=$PATH" >>"$TFCI_ENV_FILE"']
    steps, reports = {"install": [*install, manager.install]}, []
    for script, runner in runners.items():
        report = (
            f"junit-{re.sub(r'[^A-Za-z0-9]', '-', script)}.xml"
            if runners.keys() - {script}
            else "junit.xml"
        )
        before, after = (
            each.format(report=f"$TFCI_OUTPUT_DIR/{report}")
            for each in _REPORTING.get(runner, ("", ""))
        )
        command = f"{manager.name} run {script}" + " --" * bool(after and manager.name == "npm")
        steps[script] = [" \\\n  ".join(filter(None, (before, command, after)))]
        reports += [report] if runner else []
    note = "tfci cannot tell how the tests write JUnit XML. Add that, and list it under `reports`."
    return Proposal(
        job_tools=(_nodejs(root, manifest, channel),),
        env={"CI": "true", "HUSKY": "0"},  # husky would change the checkout's git hooks
        steps=steps,
        reports=tuple(reports),
        notes=() if reports else (note,),
    )


def _tests(scripts: Mapping[str, str]) -> list[str]:
    """If `test` only calls other scripts, options would reach just the last of those."""
    calls = [_SCRIPT_CALL.fullmatch(part.strip()) for part in scripts["test"].split("&&")]
    names = [call[1] for call in calls if call and call[1] in scripts.keys() - {"install"}]
    has_hooks = "pretest" in scripts or "posttest" in scripts
    return names if len({*names}) == len(calls) and not has_hooks else ["test"]


def _runner(script: str) -> str:
    """That of its last command, which gets any further options. Empty if it is not known."""
    last = re.split(r"&&|\|\||[;|]", script)[-1]
    if re.search(r"\bnode\b.* --test(\s|$)", last):
        return "" if "--test-reporter" in last else "node --test"
    found = re.search(r"(?:^|[\s/])(jest|vitest|mocha)(?:\.js)?(?:\s|$)", last)
    return found[1] if found and " --reporter" not in last else ""


def _manager(root: Path, manifest: Mapping[str, Any]) -> _Manager:
    named = re.match(r"(npm|pnpm|yarn)@(\d[\w.-]*)", str(manifest.get("packageManager")))
    by_lock = next((name for file, name in _LOCKS.items() if (root / file).is_file()), "npm")
    name, version = named.groups() if named else (by_lock, "")
    if name == "pnpm":
        lock = re.search(r"lockfileVersion: '?(\d+)", text_of(root / "pnpm-lock.yaml"))
        version = version or _PNPM_BY_LOCK.get(lock[1] if lock else "", "10")
        install = f"pnpm install{' --frozen-lockfile' * bool(lock)} --store-dir ~/pnpm-store"
        return _Manager(name, f"pnpm@{version}", install)
    if name == "yarn":
        lock_text = text_of(root / "yarn.lock")
        version = version or ("4" if "__metadata:" in lock_text else "1")
        if version.split(".")[0] == "1":
            return _Manager(name, f"yarn@{version}", "yarn install --frozen-lockfile")
        install = f"yarn install --{'' if lock_text else 'no-'}immutable"
        return _Manager(name, f"@yarnpkg/cli-dist@{version}", install)
    has_lock = any((root / f).is_file() for f in ("package-lock.json", "npm-shrinkwrap.json"))
    install = "npm ci" if has_lock else "npm install --no-package-lock"
    return _Manager(name, f"npm@{version}" if version else None, install)


def _nodejs(root: Path, manifest: Mapping[str, Any], channel: Channel) -> str:
    """The project's own version, or else one that its `engines` allows."""
    text = text_of(root / ".nvmrc") or text_of(root / ".node-version")
    own = re.match(r"\s*v?((\d+)(?:\.\d+){0,2})", text)
    allowed = str(within(manifest, "engines").get("node", ">=0"))
    majors = [int(each) for each in re.findall(r"(?<![\d.])\d{1,3}", allowed)] or [_NODE]
    if below := re.search(r"<\s*(\d{1,3})(\.0){0,2}\s*$", allowed):
        fitting = min(_NODE, (int(below[1]) - 1) // 2 * 2)
    else:
        fitting = max(_NODE, *majors) if ">" in allowed and "<" not in allowed else max(majors)
    wanted = (f"nodejs={each}" for each in (*(own.groups() if own else ()), fitting))
    return next((spec for spec in wanted if channel.can_install([spec])), f"nodejs={_NODE}")
