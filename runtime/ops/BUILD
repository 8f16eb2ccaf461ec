load(":generate.bzl", "op_sources")

package(default_visibility = ["//runtime:__subpackages__"])

op_sources(
    name = "sources",
    definitions = "definitions.inc",
    wrappers = "wrappers.h",
)

cc_library(
    name = "definitions",
    textual_hdrs = ["definitions.inc"],
)

cc_library(
    name = "wrappers",
    hdrs = ["wrappers.h"],
    deps = ["//runtime/cc"],
)
