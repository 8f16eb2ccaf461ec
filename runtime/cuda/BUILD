load("//ci/bazel:cuda.bzl", "cuda_object")

package(default_visibility = ["//runtime:__subpackages__"])

cuda_object(
    name = "launch",
    src = "launch.cu",
    hdrs = [
        "launch.h",
        "//runtime/core:op_code.h",
        "//runtime/kernels:kernels.h",
        "//runtime/ops:definitions.inc",
    ],
)

cc_library(
    name = "cuda",
    srcs = [
        "cuda_device.cc",
        "launch.h",
        ":launch",
    ],
    tags = ["cuda"],
    deps = [
        "//runtime/kernels",
        "@cuda//:runtime",
    ],
    alwayslink = True,
)

# `external` keeps it out of caches, since its result depends on the machine.
cc_test(
    name = "gpu_device_test",
    size = "medium",
    args = ["GPU:0"],
    tags = [
        "cuda",
        "external",
    ],
    deps = ["//runtime/testing:op_tests"],
)

cc_test(
    name = "no_gpu_test",
    size = "small",
    srcs = ["no_gpu_test.cc"],
    env = {"CUDA_VISIBLE_DEVICES": ""},
    tags = ["cuda"],
    deps = [
        "//runtime/c:shared",
        "//runtime/testing:eager",
    ],
)
