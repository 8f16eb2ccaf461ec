"""A logged job's own container and its services, from the runner's `docker create` lines."""

import re
import shlex
from collections.abc import Iterator

from msgspec import Struct

from tfci.model.configured import MAX_SERVICES, SERVICE_NAME, Service, repository_of
from tfci.providers.commit_files import Yaml, mapping, text
from tfci.providers.github.workflow_file import MASK, has_expressions
from tfci.providers.logged_job import Container, can_pass
from tfci.sandbox.docker.args import parse_docker_args
from tfci.util.errors import UsageError

_SWITCHES = ("--privileged", "--init", "--rm", "-i", "-t", "-it", "--tty", "--read-only")
_OF_THE_RUNNER = re.compile(
    r"--(name|label|workdir|network|network-alias|health-\w+|health-start-period)=.*|--(init|rm)=.*"
    r"|--entrypoint=tail|--user=(root|0(:0)?)|-v=.*:(/__[wet]\b.*|/github/.*|/var/run/docker.sock)"
)
_READY_SECONDS = 300


class Containers(Struct):
    own: Container | None = None
    variables: dict[str, str] = {}
    services: list[Service] = []
    unmatched: list[str] = []


def containers_in(preamble: str, job: Yaml) -> Containers:
    """`job` is from the workflow file, which may have what the log has masked."""
    found = Containers()
    digests = dict(
        re.findall(r"docker .*pull (\S+)\n(?:(?!.*/docker ).*\n)*?Digest: (\S+)", preamble)
    )
    for line in re.findall(r"(?m)^\S*docker create (.*)", preamble)[: MAX_SERVICES + 1]:
        options, image, command = _parsed(line)
        alias = next((value for name, value in options if name == "--network-alias"), None)
        what = f"service '{alias}'" if alias else "the job's container"
        written = mapping(job.get("services")).get(alias) if alias else job.get("container")
        env = dict(_variables(options, mapping(mapping(written).get("env")), what, found.unmatched))
        digest = image.partition("@")[2] or digests.get(image, "")
        pins = (f"{repository_of(image)}@{digest}",) if digest else ()
        found.unmatched += [f"the digest of {image}, which the log lacks"] * (not digest)
        rest = [f"{name}={value}" for name, value in options if name not in ("-e", "--env")]
        rest = [each for each in rest if not _OF_THE_RUNNER.fullmatch(each)]
        if alias and re.fullmatch(SERVICE_NAME, alias):
            ready, run = dict(options).get("--health-cmd", ""), shlex.join(command)
            found.services.append(
                Service(
                    name=alias,
                    image=image,
                    pins=pins,
                    env=env,
                    run=run,
                    ready=ready,
                    timeout=_READY_SECONDS,
                )
            )
            # It shares the steps' network, so they find it at its own port.
            rest = [each for each in rest if not re.fullmatch(r"-p=(\d+):\1(/tcp)?", each)]
        elif not alias:
            kept = tuple(filter(_is_supported, rest))
            found.own, found.variables = Container(image, pins, kept), env
            rest = [each for each in rest if each not in kept]
        found.unmatched += (f"the option {each.replace('=', ' ', 1)} of {what}" for each in rest)
    return found


def _parsed(line: str) -> tuple[list[tuple[str, str]], str, list[str]]:
    try:
        words = iter(shlex.split(line))
    except ValueError:
        words = iter(line.split())
    options: list[tuple[str, str]] = []
    for word in words:
        if not word.startswith("-"):
            return options, word, list(words)
        name, has_value, value = word.partition("=")
        options.append(
            (name, value if has_value else "true" if name in _SWITCHES else next(words, ""))
        )
    return options, "unknown", []


def _variables(
    options: list[tuple[str, str]], written: Yaml, what: str, unmatched: list[str]
) -> Iterator[tuple[str, str]]:
    given = (value.partition("=") for name, value in options if name in ("-e", "--env"))
    for name, has_value, value in given:
        literal = text(written.get(name))
        if MASK in value and literal and not has_expressions(literal):
            value = literal
        elif MASK in value:
            unmatched.append(f"the value of {name} in {what}, which the log masks with {MASK}")
            continue
        if has_value and can_pass(name) and name != "HOME":
            yield name, value


def _is_supported(option: str) -> bool:
    """A mount would be of the user's own machine."""
    try:
        parse_docker_args([option])
    except UsageError:
        return False
    return not re.search(r"^(-v|--volume|--mount)=|\s", option)
