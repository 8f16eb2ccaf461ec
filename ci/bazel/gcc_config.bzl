"""GCC's flags. Bazel's legacy features supply the rest of each command line."""

load("@bazel_tools//tools/cpp:cc_toolchain_config_lib.bzl", "feature", "flag_group", "flag_set", "tool_path")

_COMPILING = ["c-compile", "c++-compile"]
_LINKING = ["c++-link-executable", "c++-link-dynamic-library", "c++-link-nodeps-dynamic-library"]

def _adding(name, actions, flags, enabled = True):
    flag_sets = [flag_set(actions = actions, flag_groups = [flag_group(flags = flags)])]
    return feature(name = name, enabled = enabled, flag_sets = flag_sets)

def _gcc_config(ctx):
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        compiler = "gcc",
        cxx_builtin_include_directories = ctx.attr.include_directories,
        features = [
            feature(name = "supports_pic", enabled = True),
            _adding("gcc_compile", _COMPILING, ctx.attr.compile_flags),
            # Bazel turns these two on for its compilation modes.
            _adding("dbg", _COMPILING, ["-g"], enabled = False),
            _adding("opt", _COMPILING, ["-O2", "-DNDEBUG"], enabled = False),
            # With no RPATH into the toolchain, its newer libstdc++ has to be linked in.
            _adding("gcc_link", _LINKING, ctx.attr.link_flags + ["-l:libstdc++.a", "-lm"]),
        ],
        target_cpu = "k8",
        target_libc = "glibc",
        target_system_name = "x86_64-linux-gnu",
        tool_paths = [tool_path(name = name, path = path) for name, path in ctx.attr.tools.items()],
        toolchain_identifier = "gcc",
    )

gcc_config = rule(
    implementation = _gcc_config,
    attrs = {
        "compile_flags": attr.string_list(),
        "include_directories": attr.string_list(),
        "link_flags": attr.string_list(),
        "tools": attr.string_dict(),
    },
    provides = [CcToolchainConfigInfo],
)
