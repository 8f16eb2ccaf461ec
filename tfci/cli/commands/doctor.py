"""tfci doctor"""

from tfci.cli.console import Console
from tfci.cli.options import EnvOptions
from tfci.cli.worker_options import WorkerOption
from tfci.doctor.checkup import check_up, check_worker
from tfci.doctor.diagnosis import Diagnosis
from tfci.session import Session

_STYLES = {"ok": "bold green", "warning": "bold yellow", "problem": "bold red"}


class Options(EnvOptions, WorkerOption):
    pass


def execute(options: Options, session: Session, console: Console) -> int:
    mask = session.secrets.mask
    with options.worker(session) as worker:
        envs = options.selection
        findings = [
            Diagnosis(each.name, each.status, mask(each.message), each.hint and mask(each.hint))
            for each in (check_worker(session, envs, worker) if worker else check_up(session, envs))
        ]
    for each in findings:
        console.out.line(
            (f"{each.status:9}", _STYLES[each.status]), f"{each.name:10}", each.message
        )
        if each.hint:
            console.out.line((f"{'':19}fix: ", "bold cyan"), each.hint)
    console.json({"checks": findings})
    return int(any(each.status == "problem" for each in findings))
