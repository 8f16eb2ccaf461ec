"""Installs tfci and pinned requirements into .venv. Usage: make_venv.py REQUIREMENTS STAMP TEXT"""

import fcntl
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"


def run(*command: str | Path, hint: str) -> None:
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode:
        print(result.stdout + result.stderr, end="")
        print(f"error: cannot set up {VENV}\nhint: {hint}")
        sys.exit(125)


def main(requirements: str, stamp: str, stamp_text: str) -> None:
    VENV.mkdir(exist_ok=True)
    python = VENV / "bin/python"
    with (VENV / "setup.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if python.exists() and Path(stamp).exists() and Path(stamp).read_text() == stamp_text:
            return  # another process did it meanwhile
        print(f"Setting up .venv from ci/{Path(requirements).name}", flush=True)
        if not python.exists() or not (VENV / "bin/pip").exists():
            # Left by an interrupted set-up, or by a Python that is gone.
            for stale in [*VENV.glob("*.stamp"), *VENV.glob("bin/python*")]:
                stale.unlink()
            run(
                sys.executable,
                "-m",
                "venv",
                VENV,
                hint="on Debian or Ubuntu, install python3-venv.",
            )
        pip = (python, "-m", "pip", "install", "--disable-pip-version-check")
        hint = "check the network and pip's settings, or delete .venv and try again."
        run(*pip, "--no-deps", "--require-hashes", "--requirement", requirements, hint=hint)
        # An editable install would do the same, but setuptools refuses some checkout paths.
        for site_packages in VENV.glob("lib/*/site-packages"):
            (site_packages / "tfci.pth").write_text("../../../..\n")
        Path(stamp).write_text(stamp_text)


if __name__ == "__main__":
    main(*sys.argv[1:])
