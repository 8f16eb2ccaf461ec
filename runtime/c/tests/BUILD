load("//ci/bazel:python.bzl", "python_test")

package(default_testonly = True)

[
    cc_test(
        name = name,
        size = "small",
        srcs = [name + ".cc"],
        deps = [
            "//runtime/c:shared",
            "//runtime/testing:eager",
        ],
    )
    for name in [
        "bad_input_test",
        "tape_test",
    ]
]

cc_library(
    name = "parallel_device_tests",
    srcs = ["parallel_device_test.cc"],
    visibility = ["//runtime/tpu:__pkg__"],
    deps = [
        "//runtime/c:shared",
        "//runtime/testing:eager",
    ],
)

cc_test(
    name = "parallel_device_test",
    size = "small",
    args = [
        "CPU:0",
        "CPU:0",
    ],
    deps = [":parallel_device_tests"],
)

cc_test(
    name = "placement_test",
    size = "small",
    srcs = ["placement_test.cc"],
    deps = [
        "//runtime/c:api",
        "//runtime/cpu",
        "//runtime/testing:eager",
        "//runtime/tpu:no_compiler",
    ],
)

[
    python_test(
        name = name,
        size = "small",
        src = name + ".py",
        data = [
            "declarations.py",
            "//runtime/c:header_files",
            "//runtime/c:libtfci_runtime.so",
        ],
    )
    for name in [
        "exports_test",
        "null_test",
    ]
]
