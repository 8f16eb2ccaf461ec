"""Running steps in a slot's warm container."""

import os
import re
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tfci.model.record import SandboxFacts
from tfci.model.reporter import Reporter
from tfci.sandbox import base
from tfci.sandbox.docker import container, devices, images
from tfci.sandbox.docker.args import parse_docker_args
from tfci.sandbox.docker.engine import Engine, attempting, remove_containers
from tfci.sandbox.docker.execution import Execution
from tfci.sandbox.docker.transport import TIMEOUT_SECONDS
from tfci.sandbox.leftovers import take_clean_slot
from tfci.toolchain.install import install
from tfci.util import files
from tfci.util.errors import InfrastructureError
from tfci.util.fingerprint import fingerprint

if TYPE_CHECKING:
    from tfci.sandbox.network import Network

_HELPERS = ("docker/oom.bash", "docker/strays.bash")
# The witness stays out of the process list, where a step's `pkill -f` would find it.
_RUNS_ITS_INPUT = ("bash", "--norc", "-c", 'IFS= read -r -d "" && eval "$REPLY"', "tfci")
_LAST_WORD = re.compile(rb"tfci-step (\d+) (tidy|untidy)\n\Z")
_KILLED = 128 + signal.SIGKILL


def _configured_image(
    engine: Engine, request: base.SandboxRequest, reporter: Reporter
) -> images.Image:
    name, platform = request.image, request.spec.platform
    if not name:
        return images.assembled_image(engine, request.cache)
    if request.spec.pins:
        return images.pinned_image(engine, name, request.spec, reporter)
    if request.build is None:
        return images.named_image(engine, name, request.pull, platform, reporter)
    from tfci.sandbox.docker.image_build import build_image

    if request.pull:  # for its layers
        images.named_image(engine, name, True, platform, reporter)
    return images.built_image(
        engine, name, build_image(name, request.build, request.root, reporter)
    )


class DockerSandbox:
    def __init__(self, engine: Engine, request: base.SandboxRequest, reporter: Reporter) -> None:
        self._engine = engine
        self.request = request
        self.overrides: dict[str, str] = {}
        self.carried: dict[str, str] = {}
        self._last_step: _DockerProcess | None = None  # unless a shell came after it
        self._container = ""
        self.mounted_folders: tuple[str, ...] = ()
        image = _configured_image(engine, request, reporter)
        installed = self.tools = None
        if request.toolchain:
            self.tools = images.TOOLS_MOUNT
            installed = install(
                request.toolchain, self.tools, request.channel, request.cache, reporter
            )
            options = parse_docker_args(request.docker_args).host_config
            if devices.gets_a_driver(options) and not request.image:
                image = images.assembled_gpu_image(engine, request.cache, installed)
        search_path = f"{self.tools}/bin:{image.path}" if self.tools else image.path
        self.variables = {
            "PATH": search_path,
            **{name: str(container.certificate_mount(name)) for name in request.certificates},
        }
        self.extra_tools, extra_mounts = None, []
        if extra := request.extra_tools:
            self.extra_tools = images.EXTRA_TOOLS_MOUNT
            folder = install(
                extra, self.extra_tools, request.extra_channel, request.cache, reporter
            )
            extra_mounts.append(container.bind(folder, self.extra_tools, True))

        family = fingerprint(
            engine.address, request.root, request.purpose, installed, image.identity
        )
        self.slot = take_clean_slot(request, family, engine.address)
        try:
            config = container.container_config(request, image, installed, search_path, self.slot)
            config["HostConfig"]["Mounts"] += extra_mounts
            devices.fit_devices(config, image.env, is_podman=engine.is_podman)
            self.root = request.root
            if request.process:
                from tfci.sandbox.docker import like_the_original

                host = config["HostConfig"]
                self.root = like_the_original.make(host, request, self.slot, engine)
                self.mounted_folders = like_the_original.mount_folders(
                    host, request, self.slot, self.root
                )
            warm = container.warm_container(engine, config, self.slot, request.idle_seconds)
            self._container = warm or self._new_container(config)
        except BaseException:
            self.end_processes(keep_warm=False)
            self.slot.release()
            raise
        is_on_the_host = config["HostConfig"].get("NetworkMode") == base.HOST_NETWORK
        self.docker_network = (
            base.HOST_NETWORK if is_on_the_host else f"container:{self._container}"
        )
        self.facts = SandboxFacts(
            kind="docker",
            image=request.spec.image,
            docker_args=request.spec.docker_args,
            limits=request.spec.limits,
            pins=request.spec.pins,
            platform=image.platform,
            image_id=image.identity,
            image_digest=image.digest,
            engine=engine.version,
            reused=warm is not None,
        )

    def _new_container(self, config: dict[str, Any]) -> str:
        from tfci.sandbox.docker.new_container import start_container

        request = self.request
        platform = request.spec.platform if request.image else None
        return start_container(self._engine, config, self.slot, platform, as_root=request.as_root)

    def start(
        self, command: str, variables: Mapping[str, str], pid_file: Path | None = None
    ) -> base.Process:
        step = shlex.join(base.step_arguments(self, pid_file))
        witness = os.fsencode(f"set -- {step}\n{self._with_helpers('witness')}\0")
        self._last_step = None
        with attempting("start the step"):
            # The step waits for its input, so none of its output is lost with the HTTP header.
            stdin = witness + base.step_input(command, variables)
            execution = Execution(self._engine, self._container, _RUNS_ITS_INPUT, stdin)
        self._last_step = _DockerProcess(self, execution, pid_file or self.slot.pid_file)
        return self._last_step

    def _with_helpers(self, name: str) -> str:
        server = shlex.quote(self.request.server.name)
        return f"server={server}\n{base.script(*_HELPERS, f'docker/{name}.bash')}"

    def interact(self, command: str, variables: Mapping[str, str]) -> int:
        # docker-py has no terminal handling.
        if not (program := self._engine.client_command()):
            raise InfrastructureError("a shell needs the docker command", "put it on PATH.")
        self._last_step = None
        attached = "-it" if sys.stdin.isatty() else "-i"
        with base.interactive_arguments(self, command, variables) as words:
            client = [*program, "exec", attached, self._container, *words]
            env = {**os.environ, "DOCKER_CLI_HINTS": "false"}
            return subprocess.run(client, env=env, check=False).returncode

    def network(self) -> "AbstractContextManager[Network]":
        from tfci.sandbox.docker.network import network_of

        return network_of(self._engine, self._container, self.request, self.slot)

    def ran_out_of_memory(self) -> bool:
        return (
            not self._is_tidy() and self.bash(f"{base.script('docker/oom.bash')}\nhas_memory") == 1
        )

    def _is_tidy(self) -> bool:
        return self._last_step is not None and self._last_step.left_it_tidy

    def end_processes(self, *, keep_warm: bool) -> None:
        # If the engine is gone the slot stays busy, and a later command cleans up.
        with suppress(InfrastructureError):
            self._give_files_back()
        with suppress(InfrastructureError):
            if keep_warm and self._sweep():
                files.write_atomically(self.slot.pid_file, "idle\n")
            else:
                remove_containers(self._engine, self.slot)
            self.slot.finish()

    def _give_files_back(self) -> None:
        """Or else the user could not remove what root has made."""
        request = self.request
        if request.as_root and self._container and os.getuid():
            with attempting("describe itself"):
                caller = self._engine.caller()
            folders = map(str, (request.checkout, self.slot.work, request.build_cache))
            self.bash(self._with_helpers("give_back"), caller, *folders)

    def _sweep(self) -> bool:
        """Whether the container is fit for another run."""
        try:
            return self._is_tidy() or self.bash(self._with_helpers("sweep")) == 0
        except InfrastructureError:
            return False

    def bash(self, script: str, *arguments: str) -> int | None:
        with attempting("run a command in the container"):
            words = ["bash", "-c", script, "tfci", *arguments]
            execution = Execution(self._engine, self._container, words)
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while execution.read(TIMEOUT_SECONDS) is not None and time.monotonic() < deadline:
                pass
            return execution.exit_code()

    def outlives(self, execution: Execution) -> bool:
        """Whether that was killed on its own, as for memory, and not with the container."""
        with attempting("report how the step ended"):
            if execution.exit_code() != _KILLED:
                return False
            time.sleep(0.5)  # the engine learns of a container's end a bit later
            return bool(self._engine.state_of(self._container).get("Running"))


class _DockerProcess:
    def __init__(self, sandbox: DockerSandbox, execution: Execution, pid_file: Path) -> None:
        self._pid_file = pid_file
        self._sandbox = sandbox
        self._execution = execution
        self.left_it_tidy = False  # with no stray process, and no lack of memory

    def read(self, timeout: float) -> bytes | None:
        return self._execution.read(timeout)

    def send(self, number: signal.Signals) -> None:
        # The engine has no way to signal an exec, so a second one does it.
        with suppress(InfrastructureError):
            pid_file = str(self._pid_file)
            self._sandbox.bash(
                'read -r pid <"$1" && kill -s "$2" -- "-$pid"', pid_file, number.name
            )

    def exit_code(self) -> int:
        if word := _LAST_WORD.search(self._execution.errors):
            self.left_it_tidy = word[2] == b"tidy"
            return int(word[1])
        with suppress(InfrastructureError):
            if self._sandbox.outlives(self._execution):
                return _KILLED
        raise InfrastructureError(
            "the container or the connection to it ended in the middle of the step",
            "check the engine with `docker info`, then run again.",
        )
