package(default_visibility = [":__subpackages__"])

exports_files(["VERSION"])

# .bazelrc sets these for each platform. With neither, there is only the CPU.
[
    config_setting(
        name = name,
        define_values = {"accelerator": name},
    )
    for name in [
        "cuda",
        "tpu",
    ]
]
