"""A worker on loopback: a real sshd and a real Slurm of one node, for an account of its own.

They run in a mount namespace, so the account and the made-up GPUs exist only there.
"""

import json
import os
import shlex
import shutil
import socket
import socketserver
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from support.faults import relay
from support.programs import need_program
from support.project import wait_until
from support.servers import free_port, running

USER, UID = "worker", 4321
GPUS = ("H100", "H100", "H200")

_SLURM = """\
ClusterName=test
SlurmctldHost={node}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser=root
AuthInfo=socket={folder}/munge/socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={folder}/slurm/state
SlurmdSpoolDir={folder}/slurm/spool
SlurmctldPidFile={folder}/slurm/controller.pid
SlurmdPidFile={folder}/slurm/node.pid
SlurmctldLogFile={folder}/slurm/controller.log
SlurmdLogFile={folder}/slurm/node.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
ReturnToService=2
GresTypes=gpu
NodeName={node} NodeAddr=127.0.0.1 CPUs=8 Gres=gpu:{gpus}
PartitionName=main Nodes={node} Default=YES PriorityTier=1
PartitionName=urgent Nodes={node} PriorityTier=2
"""
_SSHD = """\
ListenAddress 127.0.0.1:{port}
HostKey {folder}/ssh/host
AuthorizedKeysFile {folder}/ssh/key.pub
PidFile none
StrictModes no
UsePAM no
AcceptEnv XDG_* DOCKER_HOST
SetEnv SLURM_CONF={folder}/slurm/slurm.conf
"""
_CLIENT = """\
Host *
  HostName 127.0.0.1
  Port {port}
  User {user}
  IdentityFile {folder}/ssh/key
  UserKnownHostsFile {folder}/ssh/known
  HostKeyAlias worker
  KexAlgorithms curve25519-sha256
  BatchMode yes
"""


class Cluster:
    def __init__(self, folder, stack):
        self.folder, self._stack, self.home = folder, stack, folder / "home"
        self.port, self.node = free_port(), socket.gethostname().partition(".")[0]
        self.slurm_env = os.environ | {"SLURM_CONF": f"{folder}/slurm/slurm.conf"}
        self._has_slurm = False
        for name in ("home", "ssh", "bin", "driver", "munge", "slurm"):
            (folder / name).mkdir()
        os.chown(self.home, UID, UID)
        self._holder = self._namespace()
        self._enter = ["nsenter", "--mount", f"--target={self._holder}"]
        self._start_sshd()

    def _namespace(self):
        entries = {
            "passwd": f"{USER}:x:{UID}:{UID}::{self.home}:/bin/bash",
            "group": f"{USER}:x:{UID}:",
        }
        # Slurm listens on the address that the machine's name has.
        entries["hosts"] = f"127.0.0.1 localhost {self.node} {socket.gethostname()}"
        mounts = [f"mount --bind {self.folder}/driver /proc/driver", "mkdir -p /run/sshd"]
        for name, entry in entries.items():
            (self.folder / name).write_text(f"{entry}\n{Path('/etc', name).read_text()}")
            mounts.append(f"mount --bind {self.folder}/{name} /etc/{name}")
        script = " && ".join([*mounts, "echo ready", "read _"])
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        holder = subprocess.Popen(["unshare", "--mount", "sh", "-c", script], **pipes)
        self._stack.enter_context(holder)
        if holder.stdout.readline() != b"ready\n":
            pytest.skip("no mount namespace can be made here")
        return holder.pid

    def _start_sshd(self):
        ssh, facts = self.folder / "ssh", {"folder": self.folder, "port": self.port, "user": USER}
        for name in ("host", "key"):
            keygen = [need_program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", ssh / name]
            subprocess.run(keygen, check=True)
        (ssh / "known").write_text(f"worker {(ssh / 'host.pub').read_text()}")
        (ssh / "sshd").write_text(_SSHD.format(**facts))
        (ssh / "config").write_text(_CLIENT.format(**facts))
        # ssh finds its configuration by the account, and not by HOME.
        wrapper = self.folder / "bin/ssh"
        wrapper.write_text(f'#!/bin/sh\nexec {need_program("ssh")} -F {ssh}/config "$@"\n')
        wrapper.chmod(0o755)
        command = [*self._enter, need_program("sshd"), "-D", "-e", "-f", ssh / "sshd"]
        self._stack.enter_context(running(command, self.port))

    def start_slurm(self):
        if self._has_slurm:
            return
        self._has_slurm, folder, ports = True, self.folder, (free_port(), free_port())
        munge = folder / "munge"
        (munge / "key").write_bytes(os.urandom(128))
        (munge / "key").chmod(0o600)
        names = {"key-file": "key", "socket": "socket", "pid-file": "pid", "seed-file": "seed"}
        options = [f"--{option}={munge}/{name}" for option, name in names.items()]
        self._daemon(need_program("munged"), "--foreground", "--force", *options)
        wait_until((munge / "socket").exists)
        config = folder / "slurm/slurm.conf"
        config.write_text(_SLURM.format(node=self.node, folder=folder, ports=ports, gpus=len(GPUS)))
        devices = ("/dev/null", "/dev/zero", "/dev/full")  # Slurm only wants them to be devices
        for number, device in enumerate(devices):
            (folder / f"slurm/nvidia{number}").symlink_to(device)
        files = f"{folder}/slurm/nvidia[0-{len(GPUS) - 1}]"
        config.with_name("gres.conf").write_text(f"Name=gpu File={files}\n")
        for name in ("slurmctld", "slurmd"):
            self._daemon(need_program(name), "-D", "-f", config)
        self._stack.callback(self.cancel_all)
        wait_until(lambda: self.slurm("sinfo", "-h", "-o%t", "-pmain", check=False) == "idle")

    def _daemon(self, *command):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        daemon = subprocess.Popen([*self._enter, *command], env=self.slurm_env, **quiet)
        self._stack.callback(daemon.wait)
        self._stack.callback(daemon.kill)

    def as_root(self, *command, check=True):
        done = subprocess.run(
            [*self._enter, *map(str, command)], env=self.slurm_env, capture_output=True, text=True
        )
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout.strip()

    slurm = as_root

    def jobs(self, fields="%i", states="PENDING,RUNNING,COMPLETING"):
        return self.slurm("squeue", "-h", f"--states={states}", f"-o{fields}").splitlines()

    def cancel_all(self):
        if jobs := self.jobs():
            self.slurm("scancel", "--quiet", *jobs, check=False)
        wait_until(lambda: not self.jobs())

    @contextmanager
    def with_gpus(self):
        """Only their descriptions, which is how tfci knows of them."""
        for number, model in enumerate(GPUS):
            gpu = self.folder / f"driver/nvidia/gpus/0000:0{number}:00.0"
            gpu.mkdir(parents=True)
            facts = {"Model": model, "GPU UUID": f"GPU-{number}", "Device Minor": number}
            (gpu / "information").write_text("".join(f"{k}: \t {v}\n" for k, v in facts.items()))
        try:
            yield
        finally:
            shutil.rmtree(self.folder / "driver/nvidia")

    def seen_there(self, path):
        return Path(f"/proc/{self._holder}/root{path}")

    def own_folder(self, name):
        """A new one that the worker's account can write."""
        folder = Path(tempfile.mkdtemp(prefix=name, dir=self.home))
        os.chown(folder, UID, UID)
        return folder

    def set_up(self, project, **workers):
        """Each worker is a dict of its keys. `env` has variables that it gets from ssh."""
        config = {}
        for name, keys in workers.items():
            config[name] = {"ssh": "box", **keys}
            if env := config[name].pop("env", None):
                given = " ".join(f"{variable}={value}" for variable, value in env.items())
                config[name]["ssh"] = f"-o {shlex.quote(f'SetEnv {given}')} {config[name]['ssh']}"
        path = Path(project.env["HOME"], ".config/tfci/workers.yaml")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(config))
        if str(self.folder) not in project.env["PATH"]:
            project.env["PATH"] = f"{self.folder}/bin:{project.env['PATH']}"
        return project

    def processes(self):
        """The command line of each of the account's, by its id."""
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            try:
                is_ours = f"HOME={self.home}\0".encode() in (folder / "environ").read_bytes()
                line = os.fsdecode((folder / "cmdline").read_bytes()).replace("\0", " ")
            except OSError:
                continue
            if is_ours and line:
                found[int(folder.name)] = line
        return found


@contextmanager
def running_cluster():
    if os.geteuid() != 0:
        pytest.skip("only root can make the worker's account")
    folder = Path(tempfile.mkdtemp(prefix="cluster", dir="/tmp"))  # socket paths must be short
    folder.chmod(0o755)
    try:
        with ExitStack() as stack:
            yield Cluster(folder, stack)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def through_a_relay(cluster, project, far):
    """Gives the workers a connection that can be cut."""
    target = ("127.0.0.1", cluster.port)
    with relay(socketserver.ThreadingTCPServer, ("127.0.0.1", 0), socket.AF_INET, target) as it:
        keys = {"ssh": f"-p {it[0][1]} box", "env": {"XDG_STATE_HOME": far}}
        cluster.set_up(project, box=keys, hpc=keys | {"slurm": ""})
        yield it[1]
