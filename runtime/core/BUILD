cc_library(
    name = "core",
    srcs = [
        "ops.cc",
        "shape.cc",
        "tensor.cc",
    ],
    hdrs = [
        "context.h",
        "error.h",
        "ops.h",
        "shape.h",
        "tensor.h",
    ],
    visibility = ["//runtime:__subpackages__"],
    deps = ["//runtime/c:headers"],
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
