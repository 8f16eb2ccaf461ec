"""Real compilers and test runners, each with a small project that can fail in several ways."""

import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from support.programs import need_program

NEXTEST = {
    "name": "cargo-nextest",
    "version": "0.9.132",
    "build": "hb17b654_0",
    "size": 6823116,
    "sha256": "a77214b86490ccf69d3f3fe90cdd25fb537d9b55a717b9ba86cc1b7ade0e45a1",
}
PYTEST = f"{sys.executable} -B -m pytest -p no:cacheprovider -p no:hypothesispytest -p no:xdist"
CARGO_TOML = '[package]\nname = "p"\nversion = "0.1.0"\nedition = "2021"\n'
GO_MOD = "module example.com/m\ngo 1.19\n"


def install_jest(folder):
    """Returns the folder with its program."""
    options = ["--silent", "--ignore-scripts", "--no-package-lock", f"--prefix={folder}"]
    wanted = ["jest@29.7.0", "jest-junit@16.0.0"]
    subprocess.run([need_program("npm"), "install", *options, *wanted], check=True)
    return folder / "node_modules/.bin"


def rust_programs():
    """rustup's own look for their toolchain in HOME, and a step has another."""
    ask = [need_program("rustc"), "--print", "sysroot"]
    return Path(
        subprocess.run(ask, check=True, capture_output=True, text=True).stdout.strip(), "bin"
    )


def maven_repository(folder):
    """Debian's, in a place where Maven may write."""
    need_program("mvn")
    shutil.copytree(
        "/usr/share/maven-repo", folder, copy_function=lambda a, b: Path(b).symlink_to(a)
    )
    return folder


@dataclass
class Runner:
    """Each failure takes the place of BODY in the one file that has that word."""

    program: str
    command: str
    files: dict
    failures: list = field(default_factory=list)

    def with_failure(self, body):
        return {name: text.replace("BODY", body) for name, text in self.files.items()}


_CTEST = """cmake_minimum_required(VERSION 3.20)
project(p NONE)
enable_testing()
add_test(NAME fine COMMAND true)
add_test(NAME sum COMMAND BODY)
"""
_GTEST = """#include <gtest/gtest.h>
#include <stdexcept>
int which() { return atoi(getenv("WHICH")); }
TEST(Sum, Fine) {}
TEST(Sum, Works) {
  int here = 5;
  if (which() == 0) EXPECT_EQ(here, 4);
  if (which() == 1) EXPECT_EQ(here, 4);
  if (which() == 2 || which() == 3) EXPECT_EQ(which() * 33, 4);
  if (which() == 4 || which() == 5) EXPECT_TRUE(false) << "shard " << which();
  if (which() == 6) EXPECT_EQ(&here, nullptr);
  if (which() == 7) throw std::runtime_error("no device");
  if (which() == 8) abort();
}
"""
_JAVA = """public class Main {
  static void down(int n) throws Exception { if (n > 0) { down(n - 1); return; } String s = null;
    BODY
  }
  public static void main(String[] a) throws Exception { down(40); }
}
"""

RUNNERS = {
    "pytest": Runner(
        sys.executable,
        PYTEST,
        {
            "test_a.py": "import os, socket, tempfile, uuid, unittest.mock as mock\n"
            "class Job: pass\ndef test_fine(): pass\ndef test_sum(tmp_path):\n    BODY\n"
        },
        [
            "assert 2 + 3 == 4",
            "assert 2 + 97 == 4",
            "assert Job() is None",
            "assert mock.Mock() == 1",
            "open(tmp_path / 'a.txt')",
            "open(tmp_path / 'b.txt')",
            "assert os.path.exists(os.getcwd() + '/data/first.csv')",
            "assert os.path.exists(os.getcwd() + '/data/second.csv')",
            "assert tempfile.NamedTemporaryFile().name == 'a'",
            "raise KeyError(f'job {uuid.uuid4()}, object {id(Job())}')",
            "assert {'a', 'b', 'c'} is None",
            "assert '2024-01-01' == '2024-01-02'",
            "assert '2024-01-01' == '2024-01-03'",
            "s = socket.create_server(('127.0.0.1', 0)); raise OSError(s.getsockname())",
        ],
    ),
    "go test": Runner(
        "go",
        "go test ./...",
        {
            "go.mod": GO_MOD,
            "a_test.go": 'package m\nimport ("os"; "testing")\nvar _ = os.Args\n'
            "func TestFine(t *testing.T) {}\nfunc TestSum(t *testing.T) {\n\tBODY\n}\n",
        },
        [
            't.Errorf("got %d, want %d", 5, 4)',
            't.Errorf("got %d, want %d", 99, 4)',
            't.Fatal("the sum is off")',
            '\n\tt.Fatal("the sum is off")',
            't.Fatalf("%p is not the one", t)',
            '_, err := os.Open(t.TempDir() + "/a.txt"); t.Fatal(err)',
            '_, err := os.Open(t.TempDir() + "/b.txt"); t.Fatal(err)',
            "var m map[int]int; m[1] = 1",
            "var p *int; t.Log(*p)",
            "undefinedName()",
        ],
    ),
    "cargo test": Runner(
        "rustc",
        "cargo test --offline --lib --target-dir ~/target",
        {
            "Cargo.toml": CARGO_TOML,
            ".gitignore": "Cargo.lock\n",
            "src/lib.rs": "#[test]\nfn fine() {}\n#[test]\nfn sum() {\n    BODY;\n}\n",
        },
        [
            "assert_eq!(2 + 3, 4)",
            "assert_eq!(2 + 97, 4)",
            'panic!("the sum is off")',
            'panic!("the product is off")',
            'panic!("{:p} is not the one", &Box::new(1))',
            'std::fs::read("a.txt").unwrap()',
            'let _: i32 = "a"',
        ],
    ),
    "jest": Runner(
        "node",
        "jest --cacheDirectory ~/cache",
        {
            "package.json": "{}",
            "a.test.js": "test('fine', () => {});\ntest('sum', () => {\n  BODY\n});\n",
        },
        [
            "expect(Number(process.argv.length > 0) + 4).toBe(4)",
            "expect(99).toBe(4)",
            "expect(require('./package.json')).toEqual({a: 1, b: 2})",
            "expect(require('./package.json')).toEqual({a: 1, b: 3})",
            "require('fs').readFileSync(require('fs').mkdtempSync('/tmp/tmp-') + '/a.txt')",
            "require('nope')",
        ],
    ),
    "ctest": Runner(
        "ctest",
        "cmake -S . -B ~/build && ctest --test-dir ~/build --output-on-failure",
        {"CMakeLists.txt": _CTEST},
        [
            'sh -c "echo sum: 5; exit 1"',
            'sh -c "echo sum: 99; exit 1"',
            'sh -c "echo the sum is off in $PWD; exit 1"',
            "cat a.txt",
            "cat b.txt",
            'sh -c "kill -SEGV $$"',
            "no-such-program",
        ],
    ),
    "gtest": Runner("g++", "WHICH=$(cat which) sum_test", {"which": "BODY"}, [*"012345678"]),
    "gcc": Runner(
        "gcc",
        "gcc -Wall -Werror a.c -o ~/a",
        {"a.c": "int main(void) {\n  BODY\n}\n"},
        [
            "return first;",
            "return second;",
            "\n  return first;",
            "return 0",
            "int unused;",
            '#include "a.h"',
            '#include "b.h"',
            "int one(void); return one();",
            "int two(void); return two();",
        ],
    ),
    "make": Runner(
        "make",
        "make",
        {"Makefile": "all: fine\n\t@BODY\nfine:\n\techo making $$PWD at $$(date)\n"},
        [
            "echo checksum mismatch; exit 1",
            "protoc || exit 1",
            "flatc || exit 1",
            "echo the sum is off; exit 1",
            "echo the product is off; exit 1",
            "cat $$(mktemp -d)/a.txt",
            "cat $$(mktemp -d)/b.txt",
            "echo 'error: 3 files differ'; for i in $$(seq 50); do echo removing $$i; done; exit 1",
            "echo 'error: 4 files differ'; for i in $$(seq 50); do echo removing $$i; done; exit 1",
        ],
    ),
    "java": Runner(
        "java",
        "java -ea -XX:TieredStopAtLevel=1 Main.java",
        {"Main.java": _JAVA},
        [
            "assert n == 1;",
            "\n    assert n == 1;",
            "s.length();",
            'throw new IllegalStateException("held by " + new Object());',
            'throw new RuntimeException("wrapped", new java.io.IOException("disk full"));',
            'throw new RuntimeException("wrapped", new java.io.IOException("no route"));',
        ],
    ),
}


def build_gtest_program(folder):
    """Once, since it takes seconds to compile."""
    (folder / "sum_test.cc").write_text(_GTEST)
    command = [
        need_program("g++"),
        "-w",
        "sum_test.cc",
        "-lgtest",
        "-lgtest_main",
        "-o",
        "sum_test",
    ]
    subprocess.run(command, cwd=folder, check=True)
    return folder
