package(default_visibility = ["//visibility:public"])

constraint_setting(name = "os")

# The ones that Bazel's own rules select on.
[
    constraint_value(
        name = name,
        constraint_setting = ":os",
    )
    for name in [
        "freebsd",
        "ios",
        "linux",
        "openbsd",
        "osx",
        "tvos",
        "visionos",
        "watchos",
        "windows",
    ]
]

alias(
    name = "macos",
    actual = ":osx",
)
