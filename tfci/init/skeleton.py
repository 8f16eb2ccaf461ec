"""A job to fill in, for a project of no known kind."""

from tfci.config.project import JOBS_FILE, Project
from tfci.init.proposal import Channel, Proposal

VERSION_FILE = "VERSION"

_COMMENTS = """\
    # Programs from conda-forge, which `tfci lock` pins:
    # tools: [make, gxx=13]
    # Variables for all steps:
    # env: {SUITE: full}
    # JUnit XML files that the steps write, in $TFCI_OUTPUT_DIR or the root:
    # reports: [junit.xml]
    # Servers that the steps reach on localhost:
    # services:
    #   cache: {image: "redis:8", ready: redis-cli ping}

# `tfci matrix ci` runs the job once for each value:
# matrices:
#   ci:
#     jobs: [test]
#     values: {SUITE: [quick, full]}
"""


def recognises(_: Project) -> bool:
    return False


def propose(*_: Project | Channel) -> Proposal:
    """Its step fails, since a pass would say that something was tested."""
    lines = [
        "# Replace these lines with the commands that build and test the project.",
        f'echo "error: this job has no commands yet. Write them in {JOBS_FILE}." >&2',
        "exit 1",
    ]
    note = (
        f"tfci does not know how this project is tested, so {JOBS_FILE} is a skeleton to fill in."
    )
    return Proposal(steps={"test": lines}, reports=(), comments=_COMMENTS, notes=(note,))
