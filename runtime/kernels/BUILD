package(default_visibility = ["//runtime:__subpackages__"])

exports_files(["kernels.h"])

# For tests, which get the runtime's code from its shared library.
cc_library(
    name = "header",
    hdrs = [
        "kernels.h",
        "//runtime/core:op_code.h",
    ],
    deps = ["//runtime/ops:definitions"],
)

cc_library(
    name = "kernels",
    hdrs = ["dispatch.h"],
    deps = [
        ":header",
        "//runtime/core",
    ],
)
