"""The secrets that a Plan's steps are to get. No other leaves this machine."""

from msgspec.structs import replace

from tfci.model.plan import Plan, Source
from tfci.session import Session
from tfci.util import codec
from tfci.util.masking import references_in
from tfci.workers.messages import Handover


def handover_for(plan: Plan, session: Session) -> Handover:
    secrets, listed = session.secrets, {name for step in plan.steps for name in step.secrets}
    unused = secrets.declared - listed
    used = replace(
        plan,
        variables={name: value for name, value in plan.variables.items() if name not in unused},
        passed_env={name: value for name, value in plan.passed_env.items() if name not in unused},
        # Text in these is never refilled.
        origins={},
        warnings=(),
        source=Source(),
        recording=None,
    )
    references = secrets.refillable() & {*references_in(codec.to_shortest_json(used))}
    return Handover(
        references={each: secrets.refill(each) for each in sorted(references)},
        variables={name: session.caller[name] for name in sorted(listed) if name in session.caller},
    )
