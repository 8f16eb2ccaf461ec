cc_library(
    name = "cpu",
    srcs = ["cpu_device.cc"],
    hdrs = ["cpu_device.h"],
    visibility = ["//runtime:__subpackages__"],
    deps = ["//runtime/core"],
)

cc_test(
    name = "cpu_device_test",
    size = "small",
    srcs = ["cpu_device_test.cc"],
    deps = [
        ":cpu",
        "//runtime/testing:throws",
    ],
)
