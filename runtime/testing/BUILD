package(
    default_testonly = True,
    default_visibility = ["//runtime:__subpackages__"],
)

cc_library(
    name = "check",
    hdrs = ["check.h"],
)

cc_library(
    name = "throws",
    hdrs = ["throws.h"],
    deps = [
        ":check",
        "//runtime/core:error",
    ],
)

cc_library(
    name = "eager",
    hdrs = ["eager.h"],
    deps = [
        ":throws",
        "//runtime/ops:wrappers",
    ],
)

cc_library(
    name = "op_tests",
    srcs = [
        "against_cpu.cc",
        "known_values.cc",
        "op_tests.cc",
        "op_tests.h",
    ],
    linkopts = ["-pthread"],
    deps = [
        ":eager",
        ":skip",
        "//runtime/c:shared",
        "//runtime/kernels:header",
    ],
)

cc_library(
    name = "skip",
    hdrs = ["skip.h"],
)
