"""Writes the runtime's list of ops, and a typed C++ function for each, from one table."""

load(":table.bzl", "OPS")

_ORIGIN = "// Generated from runtime/ops/table.bzl.\n"

_WRAPPERS = _ORIGIN + """#pragma once

#include "runtime/cc/eager.h"

namespace runtime::cc {{
{}
}}  // namespace runtime::cc
"""

_WRAPPER = """
inline {result} {name}({parameters}) {{
  return Op(scope, "{name}"){settings}.Run({outputs}){pick};
}}
"""

_ATTRIBUTES = {"bool": "bool {} = false", "int": "int64_t {}"}

def _is_list(name):
    return name.endswith("[]")

def _definition(op):
    count = "kList" if op.inputs and _is_list(op.inputs[0]) else len(op.inputs)
    index_type = '"%s"' % op.indices[1] if op.indices else "nullptr"
    return "RUNTIME_OP(%s, %s, %s, %s, %s)\n" % (op.name, count, index_type, op.types, op.shapes)

def _wrapper(op):
    parameters = ["const Scope& scope"]
    settings = []
    for declared in op.inputs + ([op.indices[0]] if op.indices else []):
        name = declared.removesuffix("[]")
        kind = "std::vector<Handle>" if _is_list(declared) else "Handle"
        parameters.append("const %s& %s" % (kind, name))
        settings.append(".Input(%s)" % name)
    for name, kind in op.attrs.items():
        parameters.append(_ATTRIBUTES[kind].format(name))
        settings.append('.Attr("%s", %s)' % (name, name))
    return _WRAPPER.format(
        result = "Handle" if op.outputs == "1" else "std::vector<Handle>",
        name = op.name,
        parameters = ", ".join(parameters),
        settings = "".join(settings),
        outputs = op.outputs,
        pick = "[0]" if op.outputs == "1" else "",
    )

def _op_sources(ctx):
    ctx.actions.write(ctx.outputs.definitions, _ORIGIN + "".join([_definition(op) for op in OPS]))
    wrappers = [_wrapper(op) for op in OPS if op.outputs]
    ctx.actions.write(ctx.outputs.wrappers, _WRAPPERS.format("".join(wrappers)))

op_sources = rule(
    implementation = _op_sources,
    attrs = {
        "definitions": attr.output(mandatory = True),
        "wrappers": attr.output(mandatory = True),
    },
)
