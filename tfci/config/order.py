"""Settings that get lost because of the order of envs, and an order that keeps them."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from tfci.config.project import Env
from tfci.config.trace import Command, Trace, Write


class _Need(Struct, frozen=True):
    """The env at position `first` has to load before the one at `then`."""

    first: int
    then: int
    loss: str | None  # what the present order loses, if anything


def problems(trace: Trace, envs: Sequence[Env], overrides: Mapping[str, str]) -> list[str]:
    writes: dict[str, list[tuple[Command, Write]]] = {}
    for command, write in trace.writes():
        # The caller's value wins in any order.
        if write.name not in overrides:
            writes.setdefault(write.name, []).append((command, write))
    needs = [*_reads(trace, writes), *_extensions(trace, writes)]
    explained = {need.then for need in needs if need.loss}
    needs += [need for need in _overruled(trace, writes) if need.then not in explained]

    order = _working_order(len(envs), needs)
    advice = f" This order works: TFCI={','.join(envs[n].name for n in order)}" if order else ""
    return [need.loss + advice for need in needs if need.loss]


def _reads(trace: Trace, writes: Mapping[str, list[tuple[Command, Write]]]) -> Iterator[_Need]:
    for reader in trace.commands:
        for name, seen in reader.reads.items():
            writers = writes.get(name, [])
            if any(writer.env == reader.env for writer, _ in writers):
                continue
            outdated = (seen or "") != trace.exported.get(name, "")
            for writer, _ in writers:
                loss = (
                    f"{reader.place} reads {name} before '{writer.env.name}' sets it "
                    f"({writer.place})."
                )
                is_lost = outdated and writer.position > reader.position
                yield _Need(writer.position, reader.position, loss if is_lost else None)


def _extensions(trace: Trace, writes: Mapping[str, list[tuple[Command, Write]]]) -> Iterator[_Need]:
    for name, writers in writes.items():
        final = set(trace.exported.get(name, "").split())
        for adder, addition in writers:
            if addition.kind != "extend":
                continue
            added = set((addition.value or "").split()) - set((addition.previous or "").split())
            # An env that first replaces the value owns it, and extends only its own words.
            if any(other.env == adder.env and write.kind == "set" for other, write in writers):
                continue
            for other, write in writers:
                if write.kind == "extend" or other.env == adder.env:
                    continue
                later = other.position > adder.position
                loss = None
                if later and write.kind == "set" and not added <= final:
                    loss = (
                        f"{other.place} overwrites {name}, which wipes out what "
                        f"'{adder.env.name}' added ({adder.place})."
                    )
                elif later and write.kind == "fallback":
                    loss = (
                        f"'{adder.env.name}' adds to {name} ({adder.place}) before "
                        f"{other.place} gives it its usual value, which is therefore left out."
                    )
                yield _Need(other.position, adder.position, loss)


def _overruled(trace: Trace, writes: Mapping[str, list[tuple[Command, Write]]]) -> Iterator[_Need]:
    """Envs of which nothing is left, such as no_docker before a platform that turns Docker on."""
    own_writes: dict[int, dict[str, tuple[Command, Write]]] = {}
    for command, write in trace.writes():
        own_writes.setdefault(command.position, {})[write.name] = command, write
    for position, own in own_writes.items():
        winners = {name: _overruler(position, own[name][1], writes.get(name, [])) for name in own}
        if position == 0 or not all(winners.values()):
            continue
        for name, winner in winners.items():
            assert winner
            command = own[name][0]
            yield _Need(
                winner.position,
                position,
                f"'{command.env.name}' has no effect: {winner.place} overwrites its {name} "
                f"({command.place}).",
            )
            if own_writes[winner.position].keys() <= own.keys():
                # Swapping them would only make the other one useless.
                yield _Need(position, winner.position, None)


def _overruler(
    position: int, write: Write, writers: Sequence[tuple[Command, Write]]
) -> Command | None:
    for command, later in reversed(writers):
        if command.position > position and later.kind == "set":
            return command if later.value != write.value else None
    return None


def _working_order(count: int, needs: Sequence[_Need]) -> list[int] | None:
    """The positions after ci_default, moved as little as the needs allow; None if they clash."""
    if any(need.then == 0 and need.first != 0 and need.loss for need in needs):
        return None
    order: list[int] = []
    waiting = list(range(1, count))
    while waiting:
        blocked = {need.then for need in needs if need.first in waiting and need.first != need.then}
        ready = next((position for position in waiting if position not in blocked), None)
        if ready is None:
            return None
        order.append(ready)
        waiting.remove(ready)
    return order
