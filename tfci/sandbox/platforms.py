"""What to tell the user of a machine that is not x86-64 Linux."""

import platform


def untested_platform() -> tuple[str, str] | None:
    """A message and a hint."""
    system, machine = platform.system(), platform.machine()
    if (system, machine) == ("Linux", "x86_64"):
        return None
    message = (
        f"tfci is untested on {machine} {system}. Toolchains are for x86-64 Linux, so here they "
        "run only in an engine that is or emulates that"
    )
    if system != "Linux":
        message += ", and tfci cannot end what a step leaves running on the host"
    return message, "set TFCI_TOOLS= to use the tools of an image or of this machine."
