"""Calls every function with each of its pointers null in turn, and with all of them null."""

import ctypes
import unittest
from ctypes import c_char_p, c_int, c_int64, c_void_p

from declarations import LIBRARY, declarations

library = ctypes.CDLL(LIBRARY)
ONES = (c_int64 * 1)(1)

# Null has a meaning for these.
OPTIONAL = {
    "TF_DeleteSession": {0},
    "TFE_OpSetDevice": {1},
    "TFE_InferShapes": {2, 3, 4, 6},
    "TFE_TapeGradient": {2},
    "TF_GraphToFunction": {9, 10, 11},
}


class Output(ctypes.Structure):
    _fields_ = (("oper", c_void_p), ("index", c_int))


class Callbacks(ctypes.Structure):
    _fields_ = (("version", c_int), ("pointers", c_void_p * 6))


class Buffer(ctypes.Structure):
    _fields_ = (("words", c_void_p * 3),)


def new(name, *arguments):
    function = library[name]
    function.restype = c_void_p
    return c_void_p(function(*arguments))


def fresh_arguments():
    """A valid value of each type."""
    tensor = new("TF_AllocateTensor", 1, ONES, 1, c_int64(4))
    options = new("TFE_NewContextOptions")
    context = new("TFE_NewContext", options, None)
    handle = new("TFE_NewTensorHandle", tensor, None)
    op = new("TFE_NewOp", context, b"Neg", None)
    library.TFE_OpAddInput(op, handle, None)
    tape = new("TFE_NewTape", context, None)
    library.TFE_TapeWatch(tape, handle, None)
    graph = new("TF_NewGraph")
    descriptions = [new("TF_NewOperation", graph, b"Placeholder", name) for name in (b"a", b"b")]
    for description in descriptions:
        library.TF_SetAttrType(description, b"dtype", 1)
        library.TF_SetAttrShape(description, b"shape", ONES, 1)
    node = new("TF_FinishOperation", descriptions[0], None)
    outputs = (Output * 1)((node, 0))
    ends = (1, outputs, 1, outputs, None, None, None, None)
    item = new("TF_NewGrapplerItem", graph, None)
    return {
        "TF_Tensor*": tensor,
        "TFE_ContextOptions*": options,
        "TFE_Context*": context,
        "TFE_TensorHandle*": handle,
        "TFE_TensorHandle**": (c_void_p * 1)(handle),
        "TFE_Op*": op,
        "TFE_OpAttrs*": new("TFE_OpGetAttrs", op),
        "TFE_Tape*": tape,
        "TFE_CancellationManager*": new("TFE_NewCancellationManager"),
        "TF_DeviceList*": new("TFE_ContextListDevices", context, None),
        "TF_Graph*": graph,
        "TF_OperationDescription*": descriptions[1],
        "TF_Operation*": node,
        "TF_Operation**": (c_void_p * 1)(node),
        "TF_Output": outputs[0],
        "TF_Input": outputs[0],
        "TF_Output*": outputs,
        "TF_Function*": new("TF_GraphToFunction", graph, b"F", 0, -1, None, *ends),
        "TF_ShapeAndTypeList*": new("TF_NewShapeAndTypeList", 1),
        "TF_ShapeAndTypeList**": (c_void_p * 1)(),
        "TFE_CustomDevice": Callbacks(4),
        "TFE_CustomDeviceTensorHandle": Callbacks(4),
        "TF_GrapplerItem*": item,
        "TF_GraphProperties*": new("TF_NewGraphProperties", item),
        "TF_Buffer*": new("TF_NewBuffer"),
        "TF_Buffer**": (c_void_p * 1)(new("TF_NewBuffer")),
        "TF_TString*": (c_int64 * 3)(),
        "char*": b"CPU:0",
        **dict.fromkeys(["int64_t**", "void**"], (c_void_p * 1)(ctypes.addressof(ONES))),
        "char**": (c_char_p * 1)(b"CPU:0"),
        "int*": (c_int * 1)(1),
        **dict.fromkeys(["TF_DataType*", "float*", "unsignedchar*"], ONES),
        **{kind: (c_int64 * 1)(1) for kind in ("int64_t*", "size_t*", "void*")},
        **dict.fromkeys(["callback", "TF_Tensor**", "TF_ShapeAndTypeList***"]),
        **dict.fromkeys(["TF_FunctionOptions*", "TF_TpuProgram*", "TF_Session*"]),
        **dict.fromkeys(["TF_SessionOptions*", "TF_ImportGraphDefOptions*"]),
    }


def code_of_call(name, types, nulls):
    """A crash ends the test, after the line that names the call."""
    print(name, sorted(nulls), flush=True)
    status = new("TF_NewStatus")
    values = {**fresh_arguments(), "TF_Status*": status}
    arguments = [
        (Output() if kind in ("TF_Output", "TF_Input") else None)
        if position in nulls
        else values[kind]
        if kind in values or "*" in kind
        else c_int64(1)
        for position, kind in enumerate(types)
    ]
    function = library[name]
    if name == "TF_GetBuffer":
        function.restype = Buffer  # which is returned through a hidden first argument
    function(*arguments)
    return library.TF_GetCode(status) if "TF_Status*" in types[1:] else None


class NullTest(unittest.TestCase):
    def test_a_null_pointer_sets_the_status_and_never_crashes(self):
        for name, (_, declared) in declarations().items():
            types = [kind.replace("const", "").replace(" ", "") for kind in declared]
            pointers = {i for i, kind in enumerate(types) if "*" in kind or kind.endswith("put")}
            code_of_call(name, types, pointers)
            for position in pointers:
                code = code_of_call(name, types, {position})
                if types[position] != "TF_Status*" and position not in OPTIONAL.get(name, ()):
                    self.assertNotEqual(code, 0, f"{name} took null as argument {position}")


if __name__ == "__main__":
    unittest.main()
