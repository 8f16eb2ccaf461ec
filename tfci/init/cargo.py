"""A first job for a Cargo package or workspace."""

import re
from pathlib import Path

from tfci.config.project import Project
from tfci.init.manifests import files_near_the_top, text_of, toml_of, within
from tfci.init.proposal import COMPILER, REPORT, Channel, Proposal

VERSION_FILE = "Cargo.toml"


def recognises(project: Project) -> bool:
    return (project.root / "Cargo.toml").is_file()


def propose(project: Project, channel: Channel) -> Proposal:
    root, manifest = project.root, toml_of(project.root / "Cargo.toml")
    options = " --workspace" + " --locked" * (root / "Cargo.lock").is_file()
    rust, notes = _rust(root, channel)
    target = "export CARGO_TARGET_DIR=~/target"
    steps = {
        "test": [
            target,
            "# nextest writes a report, which `cargo test` cannot.",
            f"""echo "profile.default.junit.path = '$TFCI_OUTPUT_DIR/{REPORT}'" >~/junit.toml""",
            f"cargo nextest run{options} --no-fail-fast --no-tests=warn \\",
            '  --tool-config-file "tfci:$HOME/junit.toml"',
        ]
    }
    if "lib" in manifest or files_near_the_top(root, "src/lib.rs"):
        steps["doctests"] = [target, f"cargo test --doc{options}"]
    return Proposal(
        platform_tools=(COMPILER,),  # which links
        job_tools=("cargo-nextest", rust),
        steps=steps,
        notes=notes,
    )


def _rust(root: Path, channel: Channel) -> tuple[str, tuple[str, ...]]:
    """The package, and a note if it is not the one that the project asks for."""
    plain, file = text_of(root / "rust-toolchain").strip(), root / "rust-toolchain.toml"
    file = root / "rust-toolchain" if "[" in plain else file
    wanted = str(within(toml_of(file), "toolchain").get("channel", plain or "stable"))
    if re.fullmatch(r"\d+(\.\d+){1,2}", wanted) and channel.can_install([f"rust={wanted}"]):
        return f"rust={wanted}", ()
    note = f"the conda channel has no Rust {wanted}, so the job uses the newest stable one."
    return "rust", () if wanted == "stable" else (note,)
