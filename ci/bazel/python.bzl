"""The selected Python's headers and tests, without rules_python and the downloads that it needs."""

_BUILD = """
cc_library(
    name = "headers",
    hdrs = glob(["include/**/*.h"]),
    includes = ["include"],
    visibility = ["//visibility:public"],
)
"""

_LAUNCHER = """#!/bin/sh
{variables}exec python3 -B '{src}' "$@"
"""

# Python itself is not instrumented, and does not free all its memory.
_UNDER_ASAN = 'LD_PRELOAD="$(gcc -print-file-name=libasan.so)" ASAN_OPTIONS="$ASAN_OPTIONS:detect_leaks=0" '

def _python_repository(ctx):
    found = ctx.execute(["python3", "-c", "import sysconfig; print(sysconfig.get_path('include'))"])
    if found.return_code != 0:
        fail("python3 does not run. Select one, as in TFCI=py311,linux_x86.\n" + found.stderr)
    ctx.symlink(found.stdout.strip(), "include")
    ctx.file("BUILD", _BUILD)

python_repository = repository_rule(implementation = _python_repository, environ = ["PATH"])

def _python_test(ctx):
    is_sanitized = any([flag.startswith("-fsanitize=address") for flag in ctx.fragments.cpp.linkopts])
    script = _LAUNCHER.format(variables = _UNDER_ASAN if is_sanitized else "", src = ctx.file.src.short_path)
    launcher = ctx.actions.declare_file(ctx.label.name + ".sh")
    ctx.actions.write(launcher, script, is_executable = True)
    return DefaultInfo(executable = launcher, runfiles = ctx.runfiles(ctx.files.src + ctx.files.data))

python_test = rule(
    implementation = _python_test,
    attrs = {
        "data": attr.label_list(allow_files = True),
        "src": attr.label(allow_single_file = [".py"], mandatory = True),
    },
    fragments = ["cpp"],
    test = True,
)
