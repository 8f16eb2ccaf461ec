load("//ci/bazel:python.bzl", "python_test")

python_test(
    name = "eager_test",
    size = "small",
    src = "eager_test.py",
    data = ["//runtime/c:libtfci_runtime.so"],
)
