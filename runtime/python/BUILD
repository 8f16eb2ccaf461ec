load("//ci/bazel:python.bzl", "python_test")

cc_binary(
    name = "_c_api.so",
    srcs = ["extension.cc"],
    additional_linker_inputs = ["exports.lds"],
    linkopts = ["-Wl,--version-script=$(location exports.lds)"],
    linkshared = True,
    local_defines = select({
        "//runtime:tpu": ["HAS_TPU_SUPPORT=1"],
        "//conditions:default": ["HAS_TPU_SUPPORT=0"],
    }),
    deps = [
        "//runtime/c:runtime",
        "//runtime/cc",
        "@python//:headers",
    ],
)

python_test(
    name = "eager_test",
    size = "small",
    src = "eager_test.py",
    data = [":_c_api.so"],
)
