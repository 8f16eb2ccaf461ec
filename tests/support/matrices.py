"""A project whose matrix `m` has four cells, each of which builds a real wheel at once."""

import json
import subprocess
import sys
from contextlib import contextmanager

import fsspec

from support.servers import INDEX_LOGIN, S3_OWNER, package_index, s3_service

DAY = "2026-01-31"
VERSION = "1.2.0.dev20260131"
AXES = {"python": ["old", "new"], "platform": ["cpu", "cuda"]}
ONE_CELL = {"axes": {"python": ["old"], "platform": ["cpu"]}}
KINDS = ["old_cpu", "old_cuda", "new_cpu", "new_cuda"]

BUILD_A_WHEEL = """\
import os, zipfile
name = "toy_{PY}_{DEVICE}".format(**os.environ)
version = os.environ.get("TFCI_RELEASE_VERSION", "0")
info = f"{name}-{version}.dist-info"
members = {
    f"{name}.py": f"version = {version!r}\\nnote = {os.environ.get('TFCI_NOTE')!r}\\n",
    f"{info}/METADATA": f"Metadata-Version: 2.1\\nName: {name}\\nVersion: {version}\\n",
    f"{info}/WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n",
    f"{info}/RECORD": "",
}
path = f"{os.environ['TFCI_OUTPUT_DIR']}/{name}-{version}-py3-none-any.whl"
with zipfile.ZipFile(path, "w") as wheel:
    for member, text in members.items():
        wheel.writestr(zipfile.ZipInfo(member), text)
"""
BUILD = f"{sys.executable} build.py"


def with_matrix(project, jobs, workflows=None, **matrix):
    """A job is a command or a dict. Cells have $PY and $DEVICE."""
    full = {n: {"run": job} if isinstance(job, str) else dict(job) for n, job in jobs.items()}
    for job in full.values():
        job["steps"] = [{"name": "main", "run": job.pop("run")}]
    document = {"jobs": full, "matrices": {"m": {"jobs": list(jobs), "axes": AXES, **matrix}}}
    document |= {"workflows": workflows} if workflows else {}
    envs = {f"ci/envs/{name}": f"PY={name}\n" for name in AXES["python"]}
    envs |= {f"ci/envs/{name}": f"DEVICE={name}\n" for name in AXES["platform"]}
    return project.write({"ci/jobs.yaml": json.dumps(document), **envs})


def with_release(project, run=BUILD, jobs=None, **matrix):
    project.write({"build.py": BUILD_A_WHEEL, "VERSION": "1.2.0\n"})
    jobs = {"wheel": {"run": run, "artifacts": ["*.whl"]}, **(jobs or {})}
    with_matrix(project, jobs, **{"envs": ["nightly_upload"], **matrix}).commit()
    return project


def with_submodule(project):
    """The project gets `library`, which has the file `code`."""
    library = project.at(project.root.with_name("library")).write({"code": "library\n"})
    library.commit()
    project.commit()
    project.git("submodule", "--quiet", "add", str(library.root), "library")
    return project


def wheel_name(kind, version=VERSION):
    return f"toy_{kind}-{version}-py3-none-any.whl"


def matrix(project, *arguments, code=0, name="m", **env):
    """The document of `tfci matrix`, which must exit with `code`."""
    result = project.tfci("matrix", name, "--json", *map(str, arguments), **env)
    assert result.code == code, result.err
    assert "Traceback" not in result.err
    return result.json


def cell_statuses(document):
    return {cell["name"]: cell["status"] for cell in document["cells"]}


def ran(document):
    return [cell["name"] for cell in document["cells"] if cell["run"] and not cell["reused"]]


def installed_version(package, folder, *pip_options):
    """What the package says of itself once pip has installed it."""
    pip = [sys.executable, "-m", "pip", "--isolated", "--disable-pip-version-check", "install"]
    pip += ["--no-cache-dir", "--pre", "--no-deps", f"--target={folder}"]
    subprocess.run([*pip, *pip_options, package], check=True, capture_output=True)
    code = f"import {package}; print({package}.version)"
    return subprocess.check_output([sys.executable, "-c", code], cwd=folder, text=True).strip()


@contextmanager
def both_servers(folder):
    """Yields the variables that stage and publish there, and the S3 service as a file system."""
    with s3_service(folder) as endpoint, package_index(folder / "index") as index:
        s3 = fsspec.filesystem("s3", endpoint_url=endpoint, use_listings_cache=False, **S3_OWNER)
        s3.mkdir("builds")
        variables = INDEX_LOGIN | {
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ACCESS_KEY_ID": S3_OWNER["key"],
            "AWS_SECRET_ACCESS_KEY": S3_OWNER["secret"],
            "TWINE_REPOSITORY_URL": index,
            "TFCI_ARTIFACT_STAGING_GCS_URI": "s3://builds/staging",
            "TFCI_ARTIFACT_FINAL_GCS_URI": "s3://builds/nightly/",
        }
        yield variables, s3
