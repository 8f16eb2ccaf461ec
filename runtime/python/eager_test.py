"""Calls the C API from the Python that the configuration selected."""

import array
import ctypes
import os
import sys
import unittest
from contextlib import ExitStack
from ctypes import byref, c_char_p, c_int, c_int64, c_size_t, c_void_p

TF_FLOAT = 1
TF_INVALID_ARGUMENT = 3

library = ctypes.CDLL("runtime/c/libtfci_runtime.so")


def call(name, *arguments, returns=None):
    function = getattr(library, name)
    function.restype = returns
    result = function(*arguments)
    return c_void_p(result) if returns is c_void_p else result


class EagerTest(unittest.TestCase):
    def setUp(self):
        self.owned = ExitStack()
        self.addCleanup(self.owned.close)
        self.status = self.new("TF_NewStatus", "TF_DeleteStatus")
        options = self.new("TFE_NewContextOptions", "TFE_DeleteContextOptions")
        self.context = self.new("TFE_NewContext", "TFE_DeleteContext", options, self.status)

    def new(self, constructor, destructor, *arguments):
        pointer = call(constructor, *arguments, returns=c_void_p)
        self.owned.callback(call, destructor, pointer)
        return pointer

    def vector(self, values):
        data = array.array("f", values).tobytes()
        shape = (byref(c_int64(len(values))), 1, c_size_t(len(data)))
        tensor = self.new("TF_AllocateTensor", "TF_DeleteTensor", TF_FLOAT, *shape)
        ctypes.memmove(call("TF_TensorData", tensor, returns=c_void_p), data, len(data))
        return self.new("TFE_NewTensorHandle", "TFE_DeleteTensorHandle", tensor, self.status)

    def execute(self, name, *inputs):
        op = self.new("TFE_NewOp", "TFE_DeleteOp", self.context, name, self.status)
        for handle in inputs:
            call("TFE_OpAddInput", op, handle, self.status)
        output = c_void_p()
        call("TFE_Execute", op, byref(output), byref(c_int(1)), self.status)
        self.owned.callback(call, "TFE_DeleteTensorHandle", output)
        return output

    def values(self, handle):
        tensor = self.new("TFE_TensorHandleResolve", "TF_DeleteTensor", handle, self.status)
        size = call("TF_TensorByteSize", tensor, returns=c_size_t)
        data = call("TF_TensorData", tensor, returns=c_void_p)
        return array.array("f", ctypes.string_at(data, size)).tolist()

    def test_runs_in_the_selected_python(self):
        selected = os.environ.get("TFCI_PYTHON_VERSION")
        if not selected:
            self.skipTest("no Python is selected")
        self.assertEqual(selected.split(".")[:2], [str(part) for part in sys.version_info[:2]])

    def test_chains_ops(self):
        total = self.execute(b"Add", self.vector([1, 2, 3]), self.vector([0.5]))
        square = self.execute(b"Mul", total, total)
        self.assertEqual(self.values(self.execute(b"Identity", square)), [2.25, 6.25, 12.25])

    def test_reports_shapes_that_do_not_fit(self):
        self.execute(b"Add", self.vector([1, 2]), self.vector([1, 2, 3]))
        self.assertEqual(call("TF_GetCode", self.status, returns=c_int), TF_INVALID_ARGUMENT)
        self.assertIn(b"[2] and [3]", call("TF_Message", self.status, returns=c_char_p))


if __name__ == "__main__":
    unittest.main()
