"""PJRT's header and two plugins, from the wheels of tfci's toolchain."""

_FILES = {
    "cpu_plugin.so": "xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so",
    "include/pjrt_c_api.h": "xla_plugins/xla_cpu_pjrt/include/pjrt_c_api.h",
    "libtpu.so": "libtpu/libtpu.so",
}

_BUILD = """
exports_files(["cpu_plugin.so", "libtpu.so"])

cc_library(
    name = "header",
    hdrs = ["include/pjrt_c_api.h"],
    includes = ["include"],
    visibility = ["//visibility:public"],
)
"""

def _pjrt_repository(ctx):
    for name, path in _FILES.items():
        source = ctx.path("%s/pypi/%s" % (ctx.getenv("TFCI_TOOLS_DIR", ""), path))
        if source.exists:
            ctx.symlink(source, name)
        elif name == "libtpu.so":
            ctx.file(name, "")  # so that its test still builds, and says that it is skipped
        else:
            fail("%s is missing. Run Bazel through tfci, with the linux_x86_tpu env." % path)
    ctx.file("BUILD", _BUILD)

pjrt_repository = repository_rule(implementation = _pjrt_repository)
