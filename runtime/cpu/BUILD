package(default_visibility = ["//runtime:__subpackages__"])

cc_library(
    name = "cpu",
    srcs = [
        "cpu_device.cc",
        "string_format.cc",
        "string_format.h",
    ],
    hdrs = ["cpu_device.h"],
    deps = ["//runtime/kernels"],
)

cc_library(
    name = "no_accelerators",
    srcs = ["no_accelerators.cc"],
    deps = ["//runtime/core"],
    alwayslink = True,
)

# The large cases are left to devices that have a grid.
cc_test(
    name = "cpu_device_test",
    size = "small",
    args = [
        "CPU:0",
        "values",
        "empty",
        "threads",
    ],
    deps = ["//runtime/testing:op_tests"],
)
