package(
    default_testonly = True,
    default_visibility = ["//runtime:__subpackages__"],
)

cc_library(
    name = "check",
    hdrs = ["check.h"],
)

cc_library(
    name = "throws",
    hdrs = ["throws.h"],
    deps = [
        ":check",
        "//runtime/core",
    ],
)
