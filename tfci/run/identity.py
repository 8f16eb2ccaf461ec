"""Whether two runs have the same inputs."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress

from tfci.inputs.difference import unequal
from tfci.inputs.kind import Scope
from tfci.inputs.process import process_differences
from tfci.model.paths import ANYWHERE
from tfci.model.plan import Plan
from tfci.model.record import Machine, Record
from tfci.registry import INPUT_KINDS
from tfci.sandbox.kinds import uses_image
from tfci.sandbox.process_facts import own_process
from tfci.session import Session
from tfci.util import files
from tfci.util.fingerprint import fingerprint
from tfci.util.masking import references_in, without_references

ALL_SCOPES: tuple[Scope, ...] = ("job", "worker", "occasion")


def identity(plan: Plan, scopes: Collection[Scope] = ALL_SCOPES) -> dict[tuple[int, str], str]:
    """Each value, by its kind's place in the table and its name. A secret is the occasion's."""
    return {
        (number, name): kept
        for number, kind in enumerate(INPUT_KINDS)
        for name, value in kind.values(plan).items()
        if value is not None and kind.scope(name) in scopes
        if (kept := value if "occasion" in scopes else without_references(value)) or not value
    }


def unrecorded(plan: Plan) -> list[str]:
    return [text for kind in INPUT_KINDS for text in kind.unrecorded(plan)]


def doubts(
    record: Record,
    plan: Plan,
    machine: Machine,
    scopes: Collection[Scope],
    *,
    runs_here: bool = True,
) -> Iterator[str]:
    """What keeps a run from standing for a Plan that was made on this machine."""
    for kind in INPUT_KINDS:
        yield from (text for scope, text in kind.unverifiable(record) if scope in scopes)
    theirs, ours = record.portable, plan.moved(machine.paths, ANYWHERE)
    for (_, name), _, _ in unequal(identity(theirs, scopes), identity(ours, scopes)):
        yield f"there is a change in {name}"
    if "worker" in scopes and runs_here:
        for name, _, _ in unequal(_seen_of(record.machine, record), _seen_of(machine, record)):
            yield f"the machine has another {name}"
        if not uses_image(record.sandbox.kind) and (then := record.process):
            now = own_process()
            yield from (f"there is a change in {d.name}" for d in process_differences(then, now))
            if then.is_root != now.is_root:
                yield "only one of the two runs as root"


def _seen_of(machine: Machine, record: Record) -> dict[str, str]:
    facts = {"architecture": machine.architecture, "set of GPUs": ", ".join(machine.gpus)}
    if not uses_image(record.sandbox.kind):
        facts["system"] = machine.system
        if not record.toolchain:
            facts["PATH"] = machine.paths.move(machine.search_path, ANYWHERE)
    return facts


def secrets_digest(plan: Plan, session: Session) -> str | None:
    """Its key never leaves the store, so a record does not help to guess a secret."""
    texts = [*plan.variables.values(), *plan.passed_env.values(), *(s.run for s in plan.steps)]
    texts += (value for each in plan.steps for value in each.env.values())
    texts += (value for each in plan.services for value in each.env.values())
    values = {each: session.secrets.refill(each) for text in texts for each in references_in(text)}
    for name in (name for step in plan.steps for name in step.secrets if name in session.caller):
        values[name] = session.caller[name]
    if not values:
        return None
    import hmac

    path = files.make_ignored(session.store.folder, 0o700) / "secrets.key"
    if not path.exists():
        with suppress(FileExistsError), files.replacing(path, overwrite=False) as draft:
            draft.write_bytes(os.urandom(32))
    key = path.read_bytes()
    digest = hmac.digest(key, ascii(sorted(values.items())).encode(), "sha256")
    return f"{fingerprint(key.hex())}:{digest.hex()}"
