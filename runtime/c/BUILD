package(default_visibility = ["//runtime:__subpackages__"])

cc_library(
    name = "headers",
    hdrs = [
        "eager/c_api.h",
        "tf_datatype.h",
        "tf_status.h",
        "tf_tensor.h",
    ],
)

cc_binary(
    name = "libtfci_runtime.so",
    srcs = [
        "eager/c_api.cc",
        "internal.h",
        "tf_status.cc",
        "tf_tensor.cc",
    ],
    additional_linker_inputs = ["exports.lds"],
    linkopts = ["-Wl,--version-script=$(location exports.lds)"],
    linkshared = True,
    deps = [
        ":headers",
        "//runtime/core",
        "//runtime/cpu",
    ],
)

cc_test(
    name = "c_api_test",
    size = "small",
    srcs = [
        "c_api_test.c",
        ":libtfci_runtime.so",
    ],
    deps = [
        ":headers",
        "//runtime/testing:check",
    ],
)
