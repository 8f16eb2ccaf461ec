"""Running steps in a slot's warm container."""

import os
import shutil
import signal
import struct
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import docker.errors

from tfci.model import files
from tfci.model.errors import InfrastructureError
from tfci.model.plan import fingerprint
from tfci.model.record import SandboxFacts
from tfci.model.reporter import Reporter
from tfci.sandbox import base, container, images
from tfci.sandbox.engine import Engine, attempting, remove_containers
from tfci.sandbox.image_build import build_image
from tfci.sandbox.leftovers import take_clean_slot
from tfci.toolchain.install import install

_FRAME_HEADER = struct.Struct(">4xI")  # which stream, then the payload's length
_EXIT_CODE_WAIT_SECONDS = 3


def _configured_image(engine: Engine, request: base.Request, reporter: Reporter) -> images.Image:
    name, platform = request.image, request.spec.platform
    if not name:
        return images.assembled_image(engine, request.cache)
    if request.spec.pins:
        return images.pinned_image(engine, name, request.spec, reporter)
    if request.build is None:
        return images.named_image(engine, name, request.pull, platform, reporter)
    if request.pull:  # for its layers
        images.named_image(engine, name, True, platform, reporter)
    return images.built_image(
        engine, name, build_image(name, request.build, request.root, reporter)
    )


class DockerSandbox:
    def __init__(self, engine: Engine, request: base.Request, reporter: Reporter) -> None:
        self._engine = engine
        self._request = request
        platform = request.spec.platform
        image = _configured_image(engine, request, reporter)
        installed = self.tools = None
        if request.toolchain:
            self.tools = images.TOOLS_MOUNT
            installed = install(
                request.toolchain, self.tools, request.channel, request.cache, reporter
            )
            if request.spec.limits.gpus and not request.image:
                image = images.assembled_gpu_image(engine, request.cache, installed)
        search_path = f"{self.tools}/bin:{image.path}" if self.tools else image.path
        self.variables = {
            "PATH": search_path,
            **{name: str(container.certificate_mount(name)) for name in request.certificates},
        }

        family = fingerprint(
            engine.address, request.root, request.purpose, installed, image.identity
        )
        self.slot = take_clean_slot(request.cache, family, engine.address, cold=request.cold)
        try:
            config = container.container_config(request, image, installed, search_path, self.slot)
            warm = container.warm_container(engine, config, self.slot, request.idle_seconds)
            self._container = warm or container.start_container(
                engine, config, self.slot, platform if request.image else None
            )
        except BaseException:
            self.end_processes(keep_warm=False)
            self.slot.release()
            raise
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

    def start(self, command: str, variables: Mapping[str, str]) -> base.Process:
        api = self._engine.api
        with attempting("start the step"):
            arguments = base.step_arguments(self.slot, self._request.root)
            execution = api.exec_create(self._container, arguments, stdin=True)["Id"]
            stream: Any = api.exec_start(execution, socket=True)
            # The step waits for this, so none of its output is lost with the HTTP header.
            getattr(stream, "_sock", stream).sendall(base.step_input(command, variables))
        return _DockerProcess(self, execution, stream)

    def interact(self, command: str, variables: Mapping[str, str]) -> int:
        # docker-py has no terminal handling.
        if shutil.which("docker") is None:
            raise InfrastructureError("a shell needs the docker command", "put it on PATH.")
        attached = "-it" if sys.stdin.isatty() else "-i"
        with base.interactive_arguments(self.slot, self._request.root, command, variables) as words:
            client = ["docker", "exec", attached, self._container, *words]
            env = {**os.environ, "DOCKER_CLI_HINTS": "false"}
            return subprocess.run(client, env=env, check=False).returncode

    def ran_out_of_memory(self) -> bool:
        return self.bash(base.script("oom.bash")) == 1

    def end_processes(self, *, keep_warm: bool) -> None:
        # If the engine is gone the slot stays busy, and a later command cleans up.
        with suppress(InfrastructureError):
            if keep_warm and self._sweep():
                files.write_atomically(self.slot.pid_file, "idle\n")
            else:
                remove_containers(self._engine, self.slot)
            self.slot.finish()

    def _sweep(self) -> bool:
        """Whether the container is fit for another run."""
        try:
            return self.bash(f"{base.script('oom.bash')}\n{base.script('sweep.bash')}") == 0
        except InfrastructureError:
            return False

    def bash(self, script: str, *arguments: str) -> int | None:
        api = self._engine.api
        with attempting("run a command in the container"):
            execution = api.exec_create(self._container, ["bash", "-c", script, "tfci", *arguments])
            api.exec_start(execution["Id"])
        return self.exit_code_of(execution["Id"])

    def exit_code_of(self, execution: str) -> int | None:
        """None if its stream ended for any other reason than its own end."""
        api = self._engine.api
        deadline = time.monotonic() + _EXIT_CODE_WAIT_SECONDS
        with attempting("report how the step ended"), suppress(docker.errors.NotFound):
            while (state := api.exec_inspect(execution))["Running"]:
                if time.monotonic() > deadline:
                    return None
                time.sleep(0.01)
            code: int | None = state["ExitCode"]
            if code == 128 + signal.SIGKILL:
                # Killed: on its own, or with the container? The engine learns of that a bit later.
                time.sleep(0.5)
                if not api.inspect_container(self._container)["State"]["Running"]:
                    return None
            return code
        return None


class _DockerProcess:
    def __init__(self, sandbox: DockerSandbox, execution: str, stream: Any) -> None:
        self._sandbox = sandbox
        self._execution = execution
        self._stream = stream  # owns the socket
        self._socket = getattr(stream, "_sock", stream)
        self._received = bytearray()

    def read(self, timeout: float) -> bytes | None:
        self._socket.settimeout(timeout)
        try:
            data = self._socket.recv(1 << 20)
        except TimeoutError:
            return b""
        except OSError:
            data = b""
        if not data:
            return None
        self._received += data
        return self._take_frames()

    def _take_frames(self) -> bytes:
        payloads, start = [], 0
        while len(self._received) - start >= _FRAME_HEADER.size:
            (length,) = _FRAME_HEADER.unpack_from(self._received, start)
            end = start + _FRAME_HEADER.size + length
            if end > len(self._received):
                break
            payloads.append(self._received[end - length : end])
            start = end
        del self._received[:start]
        return b"".join(payloads)

    def send(self, number: signal.Signals) -> None:
        # The engine has no way to signal an exec, so a second one does it.
        with suppress(InfrastructureError):
            pid_file = str(self._sandbox.slot.pid_file)
            self._sandbox.bash(
                'read -r pid <"$1" && kill -s "$2" -- "-$pid"', pid_file, number.name
            )

    def exit_code(self) -> int:
        code = self._sandbox.exit_code_of(self._execution)
        if code is None:
            raise InfrastructureError(
                "the container or the connection to it ended in the middle of the step",
                "check the engine with `docker info`, then run again.",
            )
        return code
