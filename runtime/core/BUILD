package(default_visibility = ["//runtime:__subpackages__"])

exports_files(["op_code.h"])

cc_library(
    name = "error",
    hdrs = [
        "arguments.h",
        "error.h",
        "status.h",
    ],
    deps = ["//runtime/c:headers"],
)

cc_library(
    name = "core",
    srcs = [
        "data_type.cc",
        "device_name.cc",
        "executor.cc",
        "inference.cc",
        "ops.cc",
        "shape.cc",
        "tensor.cc",
    ],
    hdrs = [
        "data_type.h",
        "device.h",
        "device_name.h",
        "executor.h",
        "function.h",
        "inference.h",
        "op_code.h",
        "ops.h",
        "shape.h",
        "tensor.h",
    ],
    linkopts = ["-pthread"],
    deps = [
        ":error",
        "//runtime/c:tf_tstring",
        "//runtime/ops:definitions",
    ],
)

cc_test(
    name = "shape_test",
    size = "small",
    srcs = ["shape_test.cc"],
    deps = [
        ":core",
        "//runtime/testing:throws",
    ],
)
