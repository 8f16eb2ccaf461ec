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

_ATTRIBUTES = {
    "bool": "bool {} = false",
    "int": "int64_t {}",
    "string": "const std::string& {}",
    "type": "TF_DataType {}",
}

def _is_list(name):
    return name.endswith("[]")

def _definition(op):
    count = "kList" if op.inputs and _is_list(op.inputs[0]) else len(op.inputs)
    indices = '%s, "%s"' % (op.inputs.index(op.indices[0]), op.indices[1]) if op.indices else "0, nullptr"
    columns = (op.name, count, op.type_attribute, indices, op.output, op.types, op.shapes)
    return 'RUNTIME_OP(%s, %s, OpDefinition::%s, %s, "%s", %s, %s)\n' % columns

def _wrapper(op):
    parameters = ["const Scope& scope"]
    settings = []
    for declared in op.inputs:
        name = declared.removesuffix("[]")
        kind = "std::vector<Handle>" if _is_list(declared) else "Handle"
        parameters.append("const %s& %s" % (kind, name))
        settings.append(".Input(%s)" % name)
    for name, kind in op.attrs.items():
        variable = "text" if name == "template" else name  # which C++ reserves
        parameters.append(_ATTRIBUTES[kind].format(variable))
        settings.append('.Attr("%s", %s)' % (name, variable))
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
