"""The runtime beside TensorFlow's own library. It downloads 300 MB, so it needs `--tensorflow`."""

import re
import subprocess
import sys
import tarfile

import pytest
from support.checkouts import copy_build
from support.programs import need_program
from support.project import REPOSITORY, remove_sandboxes

pytestmark = pytest.mark.tensorflow

RELEASE = "tensorflow-cpu==2.22.0"
HEADERS = [
    "c_api.h",
    "c_api_experimental.h",
    "eager/c_api.h",
    "eager/c_api_experimental.h",
    "experimental/grappler/grappler.h",
]


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tensorflow")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    pip += ["--only-binary=:all:", "--python-version=3.12", f"--target={folder}", RELEASE]
    subprocess.run(pip, check=True)
    return folder / "tensorflow"


@pytest.fixture(scope="module")
def ours(toolchain_cache, tmp_path_factory):
    top = tmp_path_factory.mktemp("ours")
    checkout = copy_build(top, toolchain_cache, "runtime", "LICENSE")
    (artifact,) = checkout.run("libtensorflow")["artifacts"]
    remove_sandboxes(checkout)
    with tarfile.open(checkout.root / "build_output" / artifact["name"]) as tar:
        tar.extractall(top / "unpacked")
    return top / "unpacked"


def test_one_c_program_sees_the_same_values_and_codes_with_both(ours, theirs, tmp_path):
    def output_with(*libraries, objects=()):
        sources = (REPOSITORY / "runtime/c/conformance").glob("*.c")
        command = [need_program("gcc"), f"-I{ours}/include", *sources, *objects, *libraries]
        command += [f"-Wl,-rpath,{libraries[0].parent}", "-o", tmp_path / "program"]
        subprocess.run(command, check=True)
        return subprocess.run(tmp_path / "program", stdout=subprocess.PIPE, text=True).stdout

    item, source = tmp_path / "item.o", REPOSITORY / "tests/runtime/tensorflow_grappler_item.cc"
    compiler = [need_program("g++"), "-std=c++17", "-DNDEBUG", f"-isystem{theirs}/include"]
    subprocess.run([*compiler, "-c", source, "-o", item], check=True)
    libraries = (theirs / "libtensorflow_cc.so.2", theirs / "libtensorflow_framework.so.2")
    seen = output_with(*libraries, "-lstdc++", objects=[item])
    assert output_with(ours / "lib/libtensorflow.so") == seen
    assert seen.endswith("\n0 failed\n")


def test_tensorflow_declares_each_function_with_the_same_signature(ours, theirs):
    folder = ours / "include/tensorflow/c"
    paths = [*folder.glob("*.h"), *folder.glob("eager/*.h"), *folder.glob("experimental/*/*.h")]
    text = "".join(path.read_text() for path in paths)
    declared = re.findall(r"(?m)^(\w[\w *]* (TFE?_\w+)\([^;{]*\);)", text)
    assert len(declared) > 130
    lines = [f'#include "tensorflow/c/{name}"' for name in HEADERS]
    for line, name in declared:
        lines.append(f"namespace ours {{ {line} decltype(&{name}) to_{name} = &::{name}; }}")
    compiler = [need_program("g++"), "-fsyntax-only", f"-I{theirs}/include", "-xc++", "-"]
    result = subprocess.run(compiler, input="\n".join(lines), text=True, capture_output=True)
    assert (result.returncode, result.stderr) == (0, "")
