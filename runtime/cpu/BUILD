package(default_visibility = ["//runtime:__subpackages__"])

cc_library(
    name = "cpu",
    srcs = ["cpu_device.cc"],
    hdrs = ["cpu_device.h"],
    deps = ["//runtime/kernels"],
)

cc_library(
    name = "no_accelerators",
    srcs = ["no_accelerators.cc"],
    deps = ["//runtime/core"],
    alwayslink = True,
)

cc_test(
    name = "cpu_device_test",
    size = "small",
    args = ["CPU:0"],
    deps = ["//runtime/testing:op_tests"],
)
