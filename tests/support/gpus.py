"""Stand-ins for NVIDIA's GPUs: their names, a driver's files, and its CDI specification."""

import json
import subprocess
import sys

from support.programs import need_program

_LIBRARIES = "/usr/lib/x86_64-linux-gnu"
# It decides as NVIDIA's update-ldcache does up to 1.17. runc starts it in the container's root.
_HOOK = """#!/bin/sh
if [ -e etc/ld.so.cache ]; then cache="-C /etc/ld.so.cache"; else cache=-N; fi
exec {ldconfig} -r . $cache -f /etc/ld.so.conf {folder}
"""


def tfci_with(*models):
    """A command that runs tfci on a machine that seems to have these GPUs."""
    code = f"import tfci.sandbox.machine as m; m.gpu_models = lambda: {models!r}\n"
    code += "from tfci.cli.main import main; raise SystemExit(main())"
    return [sys.executable, "-I", "-c", code]


def slurm_job(numbers, visible=None):
    """The variables of a batch job. A cgroup would make `visible` differ."""
    gpus = {"SLURM_JOB_GPUS": numbers, "CUDA_VISIBLE_DEVICES": visible or numbers}
    return {"SLURM_JOB_ID": "17"} | (gpus if numbers else {})


def write_driver(folder, cdi_folder, count):
    """GPU N is /dev/nvidiaN, and libcuda.so.1 has the number `answer`."""
    folder.mkdir()
    compile_it = [need_program("gcc"), "-shared", "-nostdlib", "-Wl,-soname,libcuda.so.1", "-xc"]
    source = b"int answer = 42;"
    subprocess.run([*compile_it, "-", "-o", folder / "libcuda"], input=source, check=True)
    hook = _HOOK.format(ldconfig=need_program("ldconfig"), folder=_LIBRARIES)
    for name, text in {"hook": hook, "smi": "#!/bin/sh\necho smi"}.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    # Mounts, since a rootless engine takes a device only from the same path on the host.
    nodes = [_mount("/dev/null", f"/dev/nvidia{n}") for n in range(count)]
    devices = {"all": nodes} | {str(n): [node] for n, node in enumerate(nodes)}
    mounts = {"libcuda": f"{_LIBRARIES}/libcuda.so.580.1", "smi": "/usr/bin/nvidia-smi"}
    spec = {
        "cdiVersion": "0.5.0",
        "kind": "nvidia.com/gpu",
        "devices": [{"name": n, "containerEdits": {"mounts": d}} for n, d in devices.items()],
        "containerEdits": {
            "hooks": [{"hookName": "createContainer", "path": str(folder / "hook")}],
            "mounts": [_mount(folder / name, path) for name, path in mounts.items()],
        },
    }
    (cdi_folder / "nvidia.json").write_text(json.dumps(spec))


def _mount(source, target):
    return {"hostPath": str(source), "containerPath": target, "options": ["bind"]}
