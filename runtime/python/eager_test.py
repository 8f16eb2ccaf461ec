"""The extension module, in the Python that the configuration selected. It needs no NumPy."""

import array
import os
import sys
import unittest

sys.path.insert(0, "runtime/python")
import _c_api

TF_INVALID_ARGUMENT = 3


def floats(*values):
    return array.array("f", values)


class EagerTest(unittest.TestCase):
    def test_runs_in_the_selected_python(self):
        selected = os.environ.get("TFCI_PYTHON_VERSION")
        if not selected:
            self.skipTest("no Python is selected")
        self.assertEqual(selected.split(".")[:2], [str(part) for part in sys.version_info[:2]])

    def test_runs_an_op_with_an_attribute(self):
        inputs = (floats(1, 2.5), array.array("i", [0]))
        outputs = _c_api.execute("Sum", "", inputs, ("keep_dims",))
        self.assertEqual(outputs, (("f", (1,), floats(3.5).tobytes()),))

    def test_lists_the_cpu_first(self):
        self.assertTrue(_c_api.devices()[0].endswith("/device:CPU:0"))

    def test_raises_a_bad_status_with_its_code(self):
        with self.assertRaises(_c_api.StatusError) as caught:
            _c_api.execute("Add", "", (floats(1, 2), floats(1, 2, 3)), ())
        message, code = caught.exception.args
        self.assertIn("[2] and [3]", message)
        self.assertEqual(code, TF_INVALID_ARGUMENT)

    def test_refuses_other_objects(self):
        self.assertRaises(TypeError, _c_api.execute, "Neg", "", ([1.0],), ())
        self.assertRaises(_c_api.StatusError, _c_api.execute, "Neg", "", (b"bytes",), ())


if __name__ == "__main__":
    unittest.main()
