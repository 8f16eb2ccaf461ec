package(default_visibility = ["//runtime:__subpackages__"])

HEADERS = [
    "c_api.h",
    "c_api_experimental.h",
    "eager/c_api.h",
    "eager/c_api_experimental.h",
    "experimental/grappler/grappler.h",
    "extensions/grappler_item.h",
    "extensions/parallel_device.h",
    "extensions/tape.h",
    "extensions/tpu.h",
    "tf_buffer.h",
    "tf_datatype.h",
    "tf_status.h",
    "tf_tensor.h",
    "tf_tstring.h",
]

cc_library(
    name = "headers",
    hdrs = HEADERS,
)

# The same files where TensorFlow has them.
cc_library(
    name = "tensorflow_headers",
    hdrs = HEADERS,
    include_prefix = "tensorflow/c",
    strip_include_prefix = "/runtime/c",
)

filegroup(
    name = "header_files",
    srcs = HEADERS,
)

genrule(
    name = "version",
    srcs = ["//runtime:VERSION"],
    outs = ["version.c"],
    cmd = """
        version='$(release_version)'
        echo "const char* TF_Version(void) { return \\"$${version:-$$(tr -d '[:space:]' <$<)}\\"; }" >$@
    """,
)

cc_library(
    name = "tf_tstring",
    srcs = ["tf_tstring.cc"],
    deps = [":headers"],
    alwayslink = True,
)

cc_library(
    name = "api",
    srcs = [
        "attributes.cc",
        "devices.cc",
        "devices.h",
        "eager/context.cc",
        "eager/custom_device.cc",
        "eager/execute.cc",
        "eager/handle.cc",
        "eager/internal.h",
        "eager/op.cc",
        "extensions/gradients.cc",
        "extensions/gradients.h",
        "extensions/parallel_device.cc",
        "extensions/tape.cc",
        "extensions/tpu.cc",
        "graph.cc",
        "graph.h",
        "graph_properties.cc",
        "graph_to_function.cc",
        "infer_shapes.cc",
        "internal.h",
        "protos.cc",
        "protos.h",
        "tf_buffer.cc",
        "tf_status.cc",
        "tf_tensor.cc",
        "unimplemented.cc",
        ":version",
    ],
    deps = [
        ":headers",
        "//runtime/cc",
        "//runtime/core",
        "//runtime/cpu",
        "//runtime/ops:wrappers",
        "//runtime/tpu:compiler_header",
    ],
    alwayslink = True,
)

# The API with the platform's devices.
cc_library(
    name = "runtime",
    deps = [":api"] + select({
        "//runtime:cuda": [
            "//runtime/cuda",
            "//runtime/tpu:no_compiler",
        ],
        "//runtime:tpu": ["//runtime/tpu"],
        "//conditions:default": [
            "//runtime/cpu:no_accelerators",
            "//runtime/tpu:no_compiler",
        ],
    }),
)

cc_binary(
    name = "libtfci_runtime.so",
    additional_linker_inputs = ["exports.lds"],
    linkopts = [
        "-Wl,--version-script=$(location exports.lds)",
        "-Wl,--no-undefined",
    ],
    linkshared = True,
    deps = [":runtime"],
)

# For linking as a user's program does.
cc_library(
    name = "shared",
    srcs = [":libtfci_runtime.so"],
    deps = [":headers"],
)

cc_test(
    name = "c_api_test",
    size = "small",
    srcs = glob(["conformance/*"]),
    deps = [
        ":shared",
        ":tensorflow_headers",
    ],
)
