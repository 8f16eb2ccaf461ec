"""Makes a C++ toolchain of the GCC on PATH, which under tfci is the locked one."""

_TOOLS = ["ar", "cpp", "gcc", "gcov", "ld", "nm", "objcopy", "objdump", "strip"]

# Without these, GCC reports headers by paths that differ from one machine to the next.
_STABLE_PATHS = ["-no-canonical-prefixes", "-fno-canonical-system-headers"]

def _ask(ctx, gcc, *arguments):
    result = ctx.execute([gcc] + list(arguments), environment = {"LC_ALL": "C"})
    if result.return_code != 0:
        fail("%s failed: %s" % (gcc, result.stderr))
    return result

def _include_directories(ctx, gcc):
    report = _ask(ctx, gcc, "-xc++", "-E", "-v", "/dev/null", *_STABLE_PATHS).stderr
    listing = report.partition("#include <...> search starts here:")[2].partition("End of")[0]
    return [line.strip() for line in listing.strip().splitlines()]

def _gcc_repository(ctx):
    tools = {}
    for name in _TOOLS:
        tools[name] = ctx.which(name)
        if not tools[name]:
            fail("%s is not on PATH. Run Bazel through tfci: ci/tfci run -- bazel ..." % name)
    gcc = tools["gcc"]

    # An input of every action, so that a cache never mixes up two compilers at one path.
    ctx.file("version.txt", _ask(ctx, gcc, "--version").stdout)

    # conda's GCC adds its own folder to each RPATH. The built-in link command does not.
    specs = _ask(ctx, gcc, "-dumpspecs").stdout
    ctx.file("link.specs", specs[specs.index("*link_command:"):])

    ctx.template("BUILD", Label(":gcc.BUILD.in"), {
        "%{compile_flags}": repr(_STABLE_PATHS + ["-Werror=date-time"]),
        "%{include_directories}": repr(_include_directories(ctx, gcc)),
        "%{link_flags}": repr(["-specs=external/%s/link.specs" % ctx.name]),
        "%{tools}": repr({name: str(path) for name, path in tools.items()}),
    })

gcc_repository = repository_rule(
    implementation = _gcc_repository,
    configure = True,
    environ = ["PATH"],
)
