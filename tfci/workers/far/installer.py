"""Unpacks tfci and its libraries on a worker, and starts it. Usage: installer.py FOLDER NAME

It goes there as text, and so has only the standard library, without pip.
"""

import json
import os
import platform
import shutil
import sys
import sysconfig
import tempfile
import venv
import zipfile
from pathlib import Path


def facts(folder: Path) -> dict[str, object]:
    return {
        "python": platform.python_version(),
        "abi": sysconfig.get_config_var("SOABI"),
        "system": platform.system(),
        "architecture": platform.machine(),
        "glibc": platform.libc_ver()[1],
        "libraries": [each.name for each in folder.glob("libraries-*") if each.is_dir()],
    }


def receive(destination: Path) -> None:
    """Unpacks a zip file that comes after a line with its size."""
    left = int(sys.stdin.buffer.readline())
    with tempfile.TemporaryFile(dir=destination) as file:
        while left:
            if not (chunk := sys.stdin.buffer.read(min(left, 1 << 20))):
                sys.exit("the connection ended")
            left -= file.write(chunk)
        zipfile.ZipFile(file).extractall(destination)


def settle(draft: Path, destination: Path) -> None:
    try:
        draft.rename(destination)
    except OSError:  # another connection may have been quicker
        if not destination.is_dir():
            raise


def install(folder: Path, home: Path) -> None:
    folder.parent.mkdir(0o700, parents=True, exist_ok=True)
    folder.mkdir(exist_ok=True)
    if home.exists() and not all((home / each).exists() for each in ("bin/python", "libraries")):
        shutil.rmtree(home)  # its Python or its libraries are gone
    print("tfci-install", json.dumps(facts(folder)), flush=True)
    name, is_sent = sys.stdin.buffer.readline().decode().split()
    with tempfile.TemporaryDirectory(prefix=".tfci-", dir=folder) as scratch:
        libraries, draft = Path(scratch, "libraries"), Path(scratch, "home")
        if is_sent == "True":
            libraries.mkdir()
            receive(libraries)
            settle(libraries, folder / name)
        venv.create(draft, symlinks=True)
        (draft / "libraries").symlink_to(f"../{name}")
        (packages,) = draft.glob("lib/*/site-packages")
        (packages / "libraries.pth").write_text("../../../libraries\n")
        receive(packages)
        settle(draft, home)


def main(folder: str, name: str) -> None:
    try:
        install(Path(folder), Path(folder, name))
    except OSError as error:
        sys.exit(f"cannot install tfci in {folder}: {error.strerror}")
    python = f"{folder}/{name}/bin/python"
    os.execv(python, [python, "-I", "-m", "tfci", "worker", "serve"])


if __name__ == "__main__":
    main(*sys.argv[1:])
