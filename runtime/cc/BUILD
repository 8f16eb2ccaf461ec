cc_library(
    name = "cc",
    hdrs = ["eager.h"],
    visibility = ["//runtime:__subpackages__"],
    deps = [
        "//runtime/c:headers",
        "//runtime/core:error",
    ],
)
