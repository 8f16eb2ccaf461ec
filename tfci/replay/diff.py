"""What differs between two runs, likeliest cause first."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Literal, TypeVar

from tfci.config import settings
from tfci.model.frozen import frozen
from tfci.model.outcome import failed_step
from tfci.model.paths import ANYWHERE
from tfci.model.plan import Toolchain
from tfci.model.recipe import Hardware
from tfci.model.record import Record, TestResult
from tfci.model.signature import essence
from tfci.replay.editor import BY_THE_REPLAY
from tfci.toolchain.specs import PYPI_PREFIX, package_name

T = TypeVar("T")
Kind = Literal[
    "source", "variable", "command", "tool", "image", "limit", "machine", "step", "test", "artifact"
]
HEADINGS: dict[Kind, str] = {
    "source": "Source",
    "variable": "Variables",
    "command": "Commands",
    "tool": "Tools",
    "image": "Image",
    "limit": "Limits",
    "machine": "Machine",
    "step": "Steps",
    "test": "Tests",
    "artifact": "Artifacts",
}

_NAMES_A_RUN = re.compile(r"(RUN|BUILD|JOB|PIPELINE|INVOCATION)_(ID|NUMBER|ATTEMPT|URL)$")
_CHANGES_NO_RESULT = {
    settings.OUTPUT_DIR.name,
    settings.IDLE_SECONDS.name,
    settings.ENV_TIMEOUT.name,
    settings.TOOLS_CHANNEL.name,
    settings.DOCKER_PULL.name,
    settings.DISK_CACHE.name,
    settings.INDEX_HTML.name,
}


@frozen
class Difference:
    kind: Kind
    name: str
    a: str | None  # None if that run has no such thing
    b: str | None
    origin_a: str | None = None  # for a variable, the file and line that set it
    origin_b: str | None = None
    details: tuple[str, ...] = ()


def differences(a: Record, b: Record, source: list[Difference]) -> list[Difference]:
    """`source` comes from source_diff.py, since it needs git."""
    variables = list(_variables(a, b))
    unlikely = [
        each
        for each in variables
        if each.name in _CHANGES_NO_RESULT or BY_THE_REPLAY in (each.origin_a, each.origin_b)
    ]
    likely = [each for each in variables if each not in unlikely]
    if a.source.tree == b.source.tree and not a.source.submodules:
        source, unlikely = [], source + unlikely  # the files are equal
    inputs = [*source, *likely, *_commands(a, b), *_tools(a, b), *_images(a, b)]
    limits = list(_limits(a, b))
    hit_a_limit = any(step.limit_hit for step in (*a.steps, *b.steps))
    causes = limits + inputs if hit_a_limit else inputs + limits
    return [*causes, *_machines(a, b), *unlikely, *_results(a, b)]


def _unequal(a: Mapping[str, T], b: Mapping[str, T]) -> Iterator[tuple[str, T | None, T | None]]:
    return ((name, a.get(name), b.get(name)) for name in {**a, **b} if a.get(name) != b.get(name))


def _compare(
    kind: Kind, a: Mapping[str, str | None], b: Mapping[str, str | None]
) -> Iterator[Difference]:
    return (Difference(kind, *each) for each in _unequal(a, b))


def _variables(a: Record, b: Record) -> Iterator[Difference]:
    def values(record: Record) -> dict[str, str]:
        passed = {n: v for n, v in record.passed_env.items() if not _NAMES_A_RUN.search(n)}
        return record.machine.paths.move_all(passed | record.variables, ANYWHERE)

    def origin(record: Record, name: str) -> str | None:
        if origins := record.origins.get(name):
            return origins[-1].place
        return "the caller's environment" if name in record.passed_env else None

    for name, first, second in sorted(_unequal(values(a), values(b))):
        details: tuple[str, ...] = ()
        if first and second and (name.endswith("_ARGS") or name == settings.TOOLS.name):
            details = _on_one_side(first.split(), second.split())
        yield Difference("variable", name, first, second, origin(a, name), origin(b, name), details)


def _commands(a: Record, b: Record) -> Iterator[Difference]:
    def facts(record: Record) -> dict[str, str | None]:
        move = record.machine.paths.move
        return {
            "job": record.job,
            **{f"step '{step.name}'": move(step.run, ANYWHERE) for step in record.steps},
            "version": record.release.version if record.release else None,
            **{f"input {each.path}": f"sha256:{each.sha256}" for each in record.inputs},
            **{f"ref {name}": commit for name, commit in record.refs.items()},
            "only the failed targets": "yes" if record.narrowed_to else None,
            "Bazel's local settings": ", ".join(record.local_settings) or None,
        }

    return _compare("command", facts(a), facts(b))


def package_differences(
    a: Toolchain | None, b: Toolchain | None
) -> tuple[list[Difference], set[str]]:
    """With the names that either asks for, which come first."""

    def versions(toolchain: Toolchain | None) -> dict[str, str | None]:
        if toolchain is None:
            return {}
        return {
            **{each.name: f"{each.version} ({each.build})" for each in toolchain.conda},
            **{
                PYPI_PREFIX + each.name: f"{each.version} ({each.sha256[:12]})"
                for each in toolchain.pypi
            },
        }

    named = {package_name(spec) for each in (a, b) if each for spec in each.specs}
    found = _compare("tool", versions(a), versions(b))
    return sorted(found, key=lambda each: each.name not in named), named


def _tools(a: Record, b: Record) -> Iterator[Difference]:
    def bazel(record: Record) -> str | None:
        return next((call.version for call in record.bazel_calls if call.version), None)

    if bazel(a) and bazel(b) and bazel(a) != bazel(b):
        yield Difference("tool", "the Bazel that ran", bazel(a), bazel(b))
    yield from package_differences(a.toolchain, b.toolchain)[0]


def _images(a: Record, b: Record) -> Iterator[Difference]:
    first, second = a.sandbox, b.sandbox
    if first.kind != second.kind:
        yield Difference("image", "sandbox", first.kind, second.kind)
    elif first.kind == "host" and first.image != second.image:
        yield Difference("image", "the host's image", first.image, second.image)
    elif first.image_id != second.image_id and not {*first.identities()} & {*second.identities()}:
        names = first.image_digest or first.image_id, second.image_digest or second.image_id
        yield Difference("image", first.image or second.image or "image", *names)
    if first.platform and second.platform and first.platform != second.platform:
        yield Difference("image", "platform", first.platform, second.platform)


def _limits(a: Record, b: Record) -> Iterator[Difference]:
    def limits(record: Record) -> dict[str, str | None]:
        given = {n: v for n, v in asdict(record.sandbox.limits).items() if v is not None}
        return {
            **{n: _size(v) if n in ("memory", "shm_size") else str(v) for n, v in given.items()},
            **{f"time of '{s.name}'": f"{s.timeout} s" for s in record.steps if s.timeout},
        }

    return _compare("limit", limits(a), limits(b))


def hardware_facts(hardware: Hardware) -> dict[str, str | None]:
    return {
        "architecture": hardware.architecture,
        "GPUs": ", ".join(hardware.gpus) or None,
        "memory": f"{round(hardware.memory / 2**30)} GiB",
    }


def machine_facts(record: Record) -> dict[str, str | None]:
    machine = record.machine
    return hardware_facts(Hardware.of(machine)) | {
        "CPUs": str(machine.cpus),
        "system": machine.system,
        "kernel": machine.kernel,
        "Docker": record.sandbox.engine,
    }


def _machines(a: Record, b: Record) -> Iterator[Difference]:
    unlike: dict[str, str | None] = {} if a.sandbox.kind == b.sandbox.kind else {"Docker": None}
    return _compare("machine", *(machine_facts(r) | unlike | {"date": r.date} for r in (a, b)))


def _size(count: int) -> str:
    return f"{count / 2**20:g} MiB"


def _results(a: Record, b: Record) -> Iterator[Difference]:
    def endings(record: Record) -> dict[str, str | None]:
        return {
            step.name: step.status
            + (f" ({step.limit_hit} limit)" if step.limit_hit else "")
            + (f" (exit code {step.exit_code})" if step.exit_code else "")
            for step in record.steps
        }

    steps, tests = list(_compare("step", endings(a), endings(b))), list(_tests(a, b))
    first, second = failed_step(a), failed_step(b)
    if first and second and not steps and not tests and not (a.tests and b.tests):
        words = _other_words(first.tail, second.tail)
        steps = [Difference("step", first.name, "failed", "failed", details=words)] if words else []
    yield from steps + tests
    if a.status == b.status == "passed" or (a.artifacts and b.artifacts):
        hashes = ({each.name: f"sha256:{each.sha256}" for each in r.artifacts} for r in (a, b))
        yield from _compare("artifact", *hashes)


def _tests(a: Record, b: Record) -> Iterator[Difference]:
    def results(record: Record) -> dict[str, TestResult]:
        return {test.label: test for test in record.tests}

    then, now = results(a), results(b)
    if a.narrowed_to or b.narrowed_to:
        then, now = ({n: tests[n] for n in then.keys() & now.keys()} for tests in (then, now))
    found = []
    for label in sorted(then.keys() | now.keys()):
        first, second = then.get(label), now.get(label)
        statuses = first.status if first else None, second.status if second else None
        if statuses[0] != statuses[1]:
            found.append(Difference("test", label, *statuses))
        elif first and second and first.status == "failed" and first.log and second.log:
            words = _other_words(first.log.tail, second.log.tail)
            found += [Difference("test", label, *statuses, details=words)] if words else []
    return iter(sorted(found, key=lambda each: "failed" not in (each.a, each.b)))


def _other_words(a: str | None, b: str | None) -> tuple[str, ...]:
    return () if a is None or b is None else _on_one_side(essence(a), essence(b))


def _on_one_side(a: list[str], b: list[str]) -> tuple[str, ...]:
    return (
        *(f"only A: {item}" for item in a if item not in b),
        *(f"only B: {item}" for item in b if item not in a),
    )
