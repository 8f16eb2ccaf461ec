package(default_visibility = ["//runtime:__subpackages__"])

exports_files(["kernels.h"])

cc_library(
    name = "kernels",
    hdrs = [
        "dispatch.h",
        "kernels.h",
    ],
    deps = ["//runtime/core"],
)
