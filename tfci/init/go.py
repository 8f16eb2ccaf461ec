"""A first job for a Go module."""

import re

from tfci.config.project import Project
from tfci.config.settings import FAILED_PATTERN_VARIABLE
from tfci.init.manifests import files_near_the_top, text_of
from tfci.init.proposal import COMPILER, Channel, Proposal
from tfci.util.files import text_if_any

VERSION_FILE = "VERSION"

_REPORT = "go-test.json"


def recognises(project: Project) -> bool:
    return any((project.root / name).is_file() for name in ("go.mod", "go.work"))


def propose(project: Project, channel: Channel) -> Proposal:
    root = project.root
    uses_c = any('\nimport "C"' in text_if_any(path) for path in files_near_the_top(root, "*.go"))
    go = "go-nocgo"  # which uses cgo too if it is told to, and brings no compiler of its own
    least = re.search(
        r"(?m)^go +(1\.\d+(\.\d+)?)", text_of(root / "go.work") or text_of(root / "go.mod")
    )
    is_there = not least or channel.can_install([f"{go}>={least[1]}"])
    packages = "./..." if (root / "go.mod").is_file() else "work"
    test = [
        f'go test -count=1 -json -run "${{{FAILED_PATTERN_VARIABLE}-}}" {packages} |',
        f"""  tee "$TFCI_OUTPUT_DIR/{_REPORT}" | jq --unbuffered -j '.Output // empty'""",
    ]
    note = (
        f"the conda channel has no Go {least and least[1]} yet, so `go` downloads it in each run."
    )
    return Proposal(
        platform_tools=(COMPILER,) if uses_c else (),
        job_tools=(go, "jq"),
        env={"CGO_ENABLED": "1", "CC": "gcc", "CXX": "g++"} if uses_c else {"CGO_ENABLED": "0"},
        steps={"test": test},
        reports=(_REPORT,),
        notes=() if is_there else (note,),
    )
