"""A GitLab job's image and services. The log has their digests, and the YAML the rest."""

import re
import shlex
from collections.abc import Mapping

from msgspec import Struct

from tfci.model.configured import MAX_SERVICES, SERVICE_NAME, Service, repository_of
from tfci.providers.commit_files import Yaml, mapping, text
from tfci.providers.gitlab.pipeline_file import flat
from tfci.providers.gitlab.variables import expand, values_of
from tfci.providers.logged_job import Container, can_pass, refuse_system
from tfci.util.errors import UsageError

_EXECUTORS = ("docker", "docker+machine", "docker-autoscaler")


class Containers(Struct):
    own: Container
    services: list[Service] = []
    aliases: list[str] = []  # further names of the services
    unmatched: list[str] = []


def image_in(said: str) -> str:
    """`said` is the runner's part of the log."""
    executor = "".join(re.findall(r'Preparing the "(\S+)" executor', said)[:1])
    executor = executor or "".join(re.findall(r"(?m)^Using (\w+) .*executor", said)[:1]).lower()
    if "windows" in executor or re.search(
        r"(?i)repository in [a-z]:[/\\]|Shell \((pwsh|pow)", said
    ):
        raise refuse_system("Windows")
    if re.search(r"repository in /Users/|(?m:^ +on \S*macos)", said):
        raise refuse_system("macOS")
    if executor and executor not in _EXECUTORS:
        raise UsageError(
            f"that job ran with the {executor} executor, and tfci replays only Docker's",
            "give the log of a job that ran with the Docker executor.",
        )
    if image := re.search(r"Using Docker executor with image (\S+)", said):
        return image[1]
    raise UsageError("that log does not name the job's image", "give the whole raw log.")


def name_of(written: object, variables: Mapping[str, str]) -> str:
    return _tagged(expand(text(mapping(written).get("name", written)), variables))


def is_image(logged: str, written: object, variables: Mapping[str, str]) -> bool:
    return _tagged(logged) == name_of(written, variables)


def _tagged(image: str) -> str:
    return image if re.search(r"[:@][^/]*$", image) else f"{image}:latest"


def containers_of(said: str, keys: Yaml, variables: Mapping[str, str]) -> Containers:
    used = re.findall(r"Using docker image (sha256:\w+) for (\S+)(?: with digest (\S+))?", said)
    pins = {_tagged(name): (own, *filter(None, [digest])) for own, name, digest in used}
    image = image_in(said)
    found = Containers(Container(image, pins.get(_tagged(image), ())))
    written = [*flat(keys.get("services"))]
    logged = re.findall(r"Starting service (\S+?) ?\.\.\.", said)[:MAX_SERVICES]
    for name in (image, *logged):
        found.unmatched += [f"the digest of {name}, which the log lacks"] * (
            _tagged(name) not in pins
        )
    for name in logged:
        own = next((each for each in written if is_image(name, each, variables)), None)
        written = [each for each in written if each is not own]
        _add_service(found, name, pins.get(_tagged(name), ()), mapping(own), variables)
    if any(flat(mapping(keys.get("image")).get("entrypoint"))):
        found.unmatched.append("the entrypoint of the job's image")
    if mapping(mapping(keys.get("image")).get("docker")).get("user"):
        found.unmatched.append("the job's user, for whom root stands in")
    return found


def _add_service(
    found: Containers, image: str, pins: tuple[str, ...], keys: Yaml, variables: Mapping[str, str]
) -> None:
    path = re.sub(r":\d+(?=/)", "", repository_of(image))
    names = [*re.findall(r"[^\s,]+", text(keys.get("alias")))]
    names += [path.replace("/", "-"), path.replace("/", "__")]
    taken = {*found.aliases, *(each.name for each in found.services)}
    names = [n for n in dict.fromkeys(names) if re.fullmatch(SERVICE_NAME, n) and n not in taken]
    if "dind" in image or not names:
        found.unmatched.append(f"the service {image}")
        return
    env = {**variables, **values_of(mapping(keys.get("variables")), variables)}
    command = shlex.join(map(text, flat(keys.get("command"))))
    env = {name: value for name, value in env.items() if can_pass(name)}
    found.services.append(Service(name=names[0], image=image, pins=pins, env=env, run=command))
    found.aliases += names[1:]
    found.unmatched += [f"the entrypoint of service '{names[0]}'"] * ("entrypoint" in keys)
