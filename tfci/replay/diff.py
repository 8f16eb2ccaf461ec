"""What differs between two runs, likeliest cause first."""

import re
from collections.abc import Iterator

from msgspec.structs import asdict

from tfci.config import settings
from tfci.inputs.difference import Difference, between, on_one_side, unequal
from tfci.inputs.editor import BY_THE_REPLAY
from tfci.model.paths import ANYWHERE
from tfci.model.plan import Toolchain
from tfci.model.recipe import Hardware
from tfci.model.record import Record
from tfci.replay.result_diff import result_differences
from tfci.toolchain.specs import PYPI_PREFIX, package_name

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
    return [*causes, *_machines(a, b), *unlikely, *result_differences(a, b)]


def _variables(a: Record, b: Record) -> Iterator[Difference]:
    def values(record: Record) -> dict[str, str]:
        passed = {n: v for n, v in record.passed_env.items() if not _NAMES_A_RUN.search(n)}
        return record.machine.paths.move_all(passed | record.variables, ANYWHERE)

    def origin(record: Record, name: str) -> str | None:
        if origins := record.origins.get(name):
            return origins[-1].place
        return "the caller's environment" if name in record.passed_env else None

    for name, first, second in sorted(unequal(values(a), values(b))):
        details: tuple[str, ...] = ()
        if first and second and (name.endswith("_ARGS") or name == settings.TOOLS.name):
            details = on_one_side(first.split(), second.split())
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

    return between("command", facts(a), facts(b))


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
    found = between("tool", versions(a), versions(b))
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

    return between("limit", limits(a), limits(b))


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
    return between("machine", *(machine_facts(r) | unlike | {"date": r.date} for r in (a, b)))


def _size(count: int) -> str:
    return f"{count / 2**20:g} MiB"
