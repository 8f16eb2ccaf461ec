"""The sandbox: an image and its container's options, or the host."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from tfci.config import settings
from tfci.inputs.checks import IMAGE_PIN, match
from tfci.inputs.difference import Difference
from tfci.inputs.factor import Cause, Factor
from tfci.inputs.kind import InputKind, Scope, Values
from tfci.inputs.variables import origin_of
from tfci.model.plan import Plan, SandboxSpec
from tfci.model.recipe import Recipe
from tfci.model.record import Record
from tfci.sandbox.docker.args import docker_words, mounts, permissions_for
from tfci.sandbox.kinds import describe_sandbox, is_isolated, uses_image
from tfci.source.git import Repository
from tfci.util.codec import narrowed
from tfci.util.masking import Secrets

_SETTINGS = tuple(
    each.name
    for each in (
        *(settings.DOCKER_IMAGE, settings.DOCKER_ENABLE, settings.DOCKER_PULL),
        *(settings.HOST_IMAGE, settings.REBUILD, settings.REBUILD_ARGS),
    )
)


class ImageKind(InputKind):
    fields = tuple(f"sandbox.{n}" for n in ("kind", "image", "pins", "platform", "docker_args"))
    scopes = {"": "worker"}

    def values(self, plan: Plan) -> Values:
        spec = plan.sandbox
        return {"sandbox": spec.kind, "image": (*spec.identities(), spec.image)[0]}

    def unverifiable(self, record: Record) -> Iterator[tuple[Scope, str]]:
        spec, values = record.sandbox, record.variables
        may_be_another = settings.DOCKER_PULL.is_on(values) or not uses_image(spec.kind)
        if spec.image and may_be_another and "@" not in spec.image:
            yield "worker", f"{spec.image} has no digest, and may be another image by now"
        if spec.image and uses_image(spec.kind) and settings.REBUILD.is_on(values):
            yield "worker", "its image is built anew each time"
        for source, _ in mounts(spec.docker_args):
            yield "worker", f"what is mounted from {source} is not recorded"

    def differences(self, a: Record, b: Record, git: Repository | None) -> Iterator[Difference]:
        first, second = a.sandbox, b.sandbox
        if first.kind != second.kind:
            yield Difference("image", "sandbox", first.kind, second.kind)
        elif not uses_image(first.kind) and first.image != second.image:
            yield Difference("image", "the host's image", first.image, second.image)
        elif first.image_id != second.image_id and not {*first.identities()} & {
            *second.identities()
        }:
            names = first.image_digest or first.image_id, second.image_digest or second.image_id
            yield Difference("image", first.image or second.image or "image", *names)
        if first.platform and second.platform and first.platform != second.platform:
            yield Difference("image", "platform", first.platform, second.platform)

    def factors(self, good: Plan, bad: Plan) -> Iterator[Factor]:
        if _is_one_image(good.sandbox, bad.sandbox):
            return
        name = (settings.DOCKER_IMAGE if bad.sandbox.image else settings.DOCKER_ENABLE).name
        cause = Cause(
            kind="image",
            name=bad.sandbox.image or good.sandbox.image or "sandbox",
            good=describe_sandbox(good.sandbox),
            bad=describe_sandbox(bad.sandbox),
            origin=origin_of(bad, name).place if name in bad.variables else None,
        )
        yield Factor(cause, bool(origin_of(bad, name).file), _SETTINGS)

    def take(self, plan: Plan, good: Plan, bad: Plan, taken: Sequence[Factor]) -> Plan:
        return replace(plan, sandbox=bad.sandbox) if taken else plan

    def to_recipe(self, plan: Plan) -> dict[str, Any]:
        spec = narrowed(plan.sandbox, SandboxSpec)
        return {"sandbox": replace(spec, docker_args=(), pins=plan.sandbox.identities())}

    def from_recipe(self, recipe: Recipe) -> dict[str, Any]:
        return {"sandbox": recipe.sandbox or SandboxSpec(kind="auto")}

    def check(self, recipe: Recipe, record: Record | None) -> None:
        if recipe.sandbox:
            match(IMAGE_PIN, "image digest", *recipe.sandbox.pins)
            match(r"\w+(/\w+){1,2}", "platform", recipe.sandbox.platform)

    def permissions(
        self, plan: Plan, secrets: Secrets, chosen: Collection[str]
    ) -> Iterator[tuple[str, str]]:
        spec = plan.sandbox
        if not is_isolated(spec.kind):
            yield "host", "it runs outside Docker, with all your rights"
        builds = uses_image(spec.kind) and spec.image and not spec.pins
        if builds and settings.REBUILD.is_on(secrets.refill_all(plan.variables)):
            yield "host", "it runs `docker build`, whose options can reach this machine"
        # The real words: an env file could hide options inside what it calls a secret.
        yield from permissions_for(docker_words(spec, secrets))

    def rows(self, plan: Plan) -> Iterator[tuple[str, str]]:
        yield "sandbox", " ".join([describe_sandbox(plan.sandbox), *plan.sandbox.docker_args])

    def parameters(self, record: Record) -> Mapping[str, object]:
        return {"dockerArgs": record.sandbox.docker_args}

    def dependencies(self, record: Record) -> Iterator[dict[str, object]]:
        for identity in record.sandbox.identities()[-1:]:
            yield {"name": record.sandbox.image, "digest": {"sha256": re.sub(".*:", "", identity)}}


def _is_one_image(a: SandboxSpec, b: SandboxSpec) -> bool:
    if not (uses_image(a.kind) and uses_image(b.kind)):
        return a.kind == b.kind
    if a.pins and b.pins:
        return bool({*a.pins} & {*b.pins})
    return a.image == b.image and (a.platform == b.platform or None in (a.platform, b.platform))
