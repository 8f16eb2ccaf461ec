"""tfci schema"""

from tfci.cli.console import Console
from tfci.cli.options import BaseOptions
from tfci.config.schema import jobs_schema
from tfci.session import Session
from tfci.util.codec import to_json


class Options(BaseOptions):
    pass


def execute(options: Options, session: Session, console: Console) -> int:
    if console.json_mode:
        console.json(jobs_schema())
    else:
        console.out.write(to_json(jobs_schema()))
    return 0
