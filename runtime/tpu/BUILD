package(default_visibility = ["//runtime:__subpackages__"])

cc_library(
    name = "compiler_header",
    hdrs = ["compiler.h"],
    deps = ["//runtime/core"],
)

cc_library(
    name = "no_compiler",
    srcs = ["no_compiler.cc"],
    deps = [":compiler_header"],
    alwayslink = True,
)

cc_library(
    name = "tpu",
    srcs = [
        "compiler.cc",
        "layouts_extension.h",
        "pjrt_device.cc",
        "plugin.cc",
        "plugin.h",
        "stablehlo.cc",
        "stablehlo.h",
    ],
    # PJRT's header names each function pointer after its type.
    copts = ["-fpermissive"],
    linkopts = ["-ldl"],
    tags = ["tpu"],
    deps = [
        ":compiler_header",
        "@pjrt//:header",
    ],
    alwayslink = True,
)

TEST_DEPS = [
    "//runtime/c:shared",
    "//runtime/testing:eager",
]

cc_test(
    name = "compiler_test",
    size = "medium",
    srcs = [
        "compiler_test.cc",
        "every_op.h",
    ],
    data = ["@pjrt//:libtpu.so"],
    env = {
        "TPU_LIBRARY_PATH": "$(rootpath @pjrt//:libtpu.so)",
        "TPU_SKIP_MDS_QUERY": "1",
    },
    tags = ["tpu"],
    deps = TEST_DEPS + ["//runtime/testing:skip"],
)

cc_test(
    name = "metadata_test",
    size = "small",
    srcs = ["metadata_test.cc"],
    tags = ["tpu"],
    deps = TEST_DEPS,
)

cc_test(
    name = "no_libtpu_test",
    size = "small",
    srcs = ["no_libtpu_test.cc"],
    env = {"TPU_LIBRARY_PATH": "/no/such/libtpu.so"},
    deps = TEST_DEPS,
)

# The CPU's plugin takes the same programs through the same calls as a TPU's.
CPU_PLUGIN = {"TPU_LIBRARY_PATH": "$(rootpath @pjrt//:cpu_plugin.so)"}

cc_test(
    name = "cache_test",
    size = "medium",
    srcs = ["cache_test.cc"],
    data = ["@pjrt//:cpu_plugin.so"],
    env = CPU_PLUGIN,
    tags = ["tpu"],
    deps = TEST_DEPS,
)

cc_test(
    name = "lowering_test",
    size = "medium",
    srcs = [
        "every_op.h",
        "lowering_test.cc",
    ],
    copts = ["-fpermissive"],
    data = ["@pjrt//:cpu_plugin.so"],
    env = CPU_PLUGIN,
    tags = ["tpu"],
    deps = [
        ":tpu",
        "//runtime/c:api",
        "//runtime/testing:eager",
    ],
)

cc_test(
    name = "pjrt_device_test",
    size = "medium",
    args = ["XLA_CPU:0"],
    data = ["@pjrt//:cpu_plugin.so"],
    env = CPU_PLUGIN,
    tags = ["tpu"],
    deps = ["//runtime/testing:op_tests"],
)

cc_test(
    name = "pjrt_parallel_test",
    size = "medium",
    args = [
        "XLA_CPU:0",
        "XLA_CPU:1",
    ],
    data = ["@pjrt//:cpu_plugin.so"],
    env = CPU_PLUGIN,
    tags = ["tpu"],
    deps = ["//runtime/c/tests:parallel_device_tests"],
)
