"""Tests in the selected Python, without rules_python and the downloads that it needs."""

_LAUNCHER = """#!/bin/sh
exec python3 -B '{src}' "$@"
"""

def _python_test(ctx):
    launcher = ctx.actions.declare_file(ctx.label.name + ".sh")
    ctx.actions.write(launcher, _LAUNCHER.format(src = ctx.file.src.short_path), is_executable = True)
    return DefaultInfo(executable = launcher, runfiles = ctx.runfiles(ctx.files.src + ctx.files.data))

python_test = rule(
    implementation = _python_test,
    attrs = {
        "data": attr.label_list(allow_files = True),
        "src": attr.label(allow_single_file = [".py"], mandatory = True),
    },
    test = True,
)
