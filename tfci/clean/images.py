"""Removing what tfci made in the engine, beside the slots' containers."""

import re
from collections.abc import Iterator
from contextlib import suppress

from tfci.sandbox.docker import engine
from tfci.sandbox.docker.transport import Refusal
from tfci.util.folders import Cache

_PODMANS_PREFIXES = "localhost/|[a-z.]+/library/"


def remove_assembled_images(cache: Cache, dry_run: bool) -> Iterator[str]:
    try:
        found = engine.connect()
    except engine.NoEngine:
        return
    label = f"{engine.CONFINED_LABEL}={cache.folder}"
    with engine.attempting("list its images"):
        # A tfci that was killed while it evaluated foreign env files leaves one of these.
        for container in [] if dry_run else found.labelled("containers", label, all=1):
            engine.remove_container(found, container["Id"])
        for image in found.labelled("images", engine.ASSEMBLED_LABEL):
            # An image that someone built on top of one inherits the label, but not the name.
            for name in image.get("RepoTags") or []:
                if re.match(f"({_PODMANS_PREFIXES})?{engine.ASSEMBLED_REPOSITORY}:", name):
                    with suppress(Refusal):  # another user's container needs it
                        if not dry_run:
                            found.raw("DELETE", f"/images/{name}")
                        yield f"image {name}"
