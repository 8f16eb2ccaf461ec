"""The CUDA toolkit of the nvcc on PATH, which under tfci is the locked one."""

# Machine code for these, and PTX that the driver compiles for any other GPU from Turing on.
_ARCHITECTURES = ["compute_80,code=sm_80", "compute_90,code=sm_90", "compute_75,code=compute_75"]

_BUILD = """
exports_files(["version.txt"])

cc_library(
    name = "runtime",
    srcs = ["libcudart_static.a"],
    hdrs = glob(["include/*.h", "include/crt/*.h"]),
    includes = ["include"],
    linkopts = ["-ldl", "-lrt", "-pthread"],
    visibility = ["//visibility:public"],
)
"""

def _cuda_repository(ctx):
    nvcc = ctx.which("nvcc")
    if not nvcc:
        fail("nvcc is not on PATH. Run Bazel through tfci, with the linux_x86_cuda env.")
    toolkit = nvcc.dirname.dirname.get_child("targets", "x86_64-linux")
    ctx.symlink(toolkit.get_child("include"), "include")
    ctx.symlink(toolkit.get_child("lib", "libcudart_static.a"), "libcudart_static.a")
    ctx.file("version.txt", ctx.execute([nvcc, "--version"]).stdout)
    ctx.file("BUILD", _BUILD)

cuda_repository = repository_rule(implementation = _cuda_repository, environ = ["PATH"])

def cuda_object(name, src, hdrs):
    """Compiles one .cu file to an object that a cc_library can have among its srcs.

    Args:
      name: the target's name.
      src: the source.
      hdrs: each header of this repository that it includes.
    """
    flags = ["-std=c++17", "-O2", "-ccbin=g++", "-Xcompiler=-fPIC", "-Werror=all-warnings"]
    flags += ["-gencode=arch=" + each for each in _ARCHITECTURES]

    # Or else the object holds the random name of a temporary file.
    flags.append("--objdir-as-tempdir")
    native.genrule(
        name = name,
        # The versions are inputs, so that a cache never mixes up two compilers at one path.
        srcs = [src, "@cuda//:version.txt", "@gcc//:version.txt"] + hdrs,
        outs = [name + ".pic.o"],
        cmd = "nvcc %s -I. -I$(GENDIR) -c $(location %s) -o $@" % (" ".join(flags), src),
        message = "Compiling with nvcc",
        tags = ["cuda"],
    )
