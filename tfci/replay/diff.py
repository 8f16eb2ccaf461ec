"""What differs between two runs, likeliest cause first."""

from collections.abc import Iterator

from tfci.inputs.difference import HEADINGS, Difference, between
from tfci.inputs.editor import BY_THE_REPLAY
from tfci.inputs.kind import Values
from tfci.inputs.variables import CHANGES_NO_RESULT
from tfci.model.plan import ProcessFacts
from tfci.model.recipe import Hardware
from tfci.model.record import Record
from tfci.registry import INPUT_KINDS
from tfci.replay.result_diff import result_differences
from tfci.source.git import Repository
from tfci.util.codec import narrowed


def differences(a: Record, b: Record, git: Repository | None) -> list[Difference]:
    """`git` has the objects of both sources, unless they are equal."""
    a, b = a.portable, b.portable
    unlike: dict[str, str | None] = {} if a.sandbox.kind == b.sandbox.kind else {"Docker": None}
    found = [*known_differences(machine_facts(a) | unlike, machine_facts(b) | unlike)]
    found += (each for kind in INPUT_KINDS for each in kind.differences(a, b, git))
    has_equal_files = a.source.tree == b.source.tree and not a.source.submodules
    hit_a_limit = any(step.limit_hit for step in (*a.steps, *b.steps))

    def rank(each: Difference) -> tuple[bool, bool, int]:
        is_unlikely = each.name in CHANGES_NO_RESULT or BY_THE_REPLAY in (
            each.origin_a,
            each.origin_b,
        )
        is_unlikely |= each.kind == "source" and has_equal_files
        return is_unlikely, not (hit_a_limit and each.kind == "limit"), [*HEADINGS].index(each.kind)

    return [*sorted(found, key=rank), *result_differences(a, b)]


def known_differences(a: Values, b: Values) -> Iterator[Difference]:
    """Of the facts that both have."""
    return (each for each in between("machine", a, b) if each.name in a and each.name in b)


def hardware_facts(hardware: Hardware, process: ProcessFacts | None) -> dict[str, str | None]:
    model = {"CPU model": hardware.cpu_model} if hardware.cpu_model else {}
    user = {"user": "root" if process.is_root else "not root"} if process else {}
    return {
        **model,
        **user,
        "architecture": hardware.architecture,
        "GPUs": ", ".join(hardware.gpus) or None,
        "memory": f"{round(hardware.memory / 2**30)} GiB",
    }


def machine_facts(record: Record) -> dict[str, str | None]:
    machine = record.machine
    return hardware_facts(narrowed(machine, Hardware), record.process) | {
        "CPUs": str(machine.cpus),
        "system": machine.system,
        "kernel": machine.kernel,
        "Docker": record.sandbox.engine,
    }
