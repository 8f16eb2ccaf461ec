"""Copies of this repository's build: with its runtime, or with a workload that builds at once."""

import shutil

from support.project import REPOSITORY, Project, base_environment

SMALL_TESTS = ["//runtime/math:product_test", "//runtime/math:sum_test", "//runtime/text:text_test"]

_CC_TEST = """
    #include <cassert>
    int {0}(int a, int b);
    int main() {{ assert({0}(2, 3) == {1}); }}
"""
SMALL_WORKLOAD = {
    "runtime/math/BUILD": """
        cc_library(name = "math", srcs = ["math.cc"])
        cc_test(name = "sum_test", srcs = ["sum_test.cc"], deps = [":math"])
        cc_test(name = "product_test", srcs = ["product_test.cc"], deps = [":math"])
    """,
    "runtime/math/math.cc": """
        int Sum(int a, int b) { return a + b; }
        int Product(int a, int b) { return a * b; }
    """,
    "runtime/math/sum_test.cc": _CC_TEST.format("Sum", 5),
    "runtime/math/product_test.cc": _CC_TEST.format("Product", 6),
    "runtime/text/BUILD": """
        load("//ci/bazel:python.bzl", "python_test")
        python_test(name = "text_test", src = "text_test.py")
    """,
    "runtime/text/text_test.py": "assert 'a'.upper() == 'A'",
}


def copy_build(top, cache, *also):
    """A checkout whose path has spaces and punctuation."""
    made = Project(top / "it's a (copy), $HOME & co", base_environment(top, cache))
    shutil.copytree(REPOSITORY / "ci", made.root / "ci")
    for name in (".bazelignore", ".bazelrc", ".bazelversion", "MODULE.bazel", *also):
        copy = shutil.copytree if (REPOSITORY / name).is_dir() else shutil.copy
        copy(REPOSITORY / name, made.root / name)
    return made


def edit(checkout, name, old, new):
    text = (checkout.root / name).read_text()
    assert old in text
    return checkout.write({name: text.replace(old, new).encode()})


def statuses(record):
    return {test["label"]: test["status"] for test in record["tests"]}
