"""The installed package against NumPy, on each device. ci/scripts/wheel.sh runs it."""

import importlib.metadata
import os
import sys
import unittest

import numpy as np
import tfci_runtime as rt

random = np.random.default_rng(0)


def sample(dtype, *shape):
    return random.integers(-9, 10, shape).astype(dtype)


class WheelTest(unittest.TestCase):
    def assert_equal(self, actual, expected):
        self.assertEqual((actual.dtype, actual.shape), (expected.dtype, expected.shape))
        np.testing.assert_array_equal(actual, expected)

    def test_is_the_installed_package(self):
        self.assertTrue(rt.__file__.startswith(sys.prefix))
        self.assertEqual(rt.__version__, importlib.metadata.version(os.environ["DISTRIBUTION"]))

    def test_has_the_expected_devices(self):
        types = {name.split(":")[-2] for name in rt.devices()}
        self.assertLessEqual(set(os.environ["DEVICE_TYPES"].split()), types)

    def test_ops_match_numpy(self):
        for device in rt.devices():
            for dtype in (np.float32, np.int32):
                with self.subTest(device=device, dtype=dtype):
                    self.check_ops(dtype, device=device)

    def check_ops(self, dtype, **on):
        x, y = sample(dtype, 2, 1, 4), sample(dtype, 3, 1)
        a, b = sample(dtype, 5, 3), sample(dtype, 5, 7)
        self.assert_equal(rt.add(x, y, **on), x + y)
        self.assert_equal(rt.subtract(x, y, **on), x - y)
        self.assert_equal(rt.multiply(x, 2, **on), x * 2)
        self.assert_equal(rt.negative(x, **on), -x)
        self.assert_equal(rt.relu(x, **on), np.maximum(x, 0))
        self.assert_equal(rt.matmul(a, b, transpose_a=True, **on), a.T @ b)
        self.assert_equal(rt.reduce_sum(x, **on), x.sum(dtype=dtype))
        self.assert_equal(rt.reduce_sum(b, -1, keepdims=True, **on), b.sum(-1, dtype, None, True))
        self.assert_equal(rt.reshape(x, (4, -1), **on), x.reshape(4, -1))
        self.assert_equal(rt.identity_n([x, y[:0]], **on)[1], y[:0])

    def test_takes_arrays_of_any_layout(self):
        x = sample(np.float32, 4, 6)
        for view in (x.T, x[::-1, ::2], x.astype(">f4"), x[0, 0], np.broadcast_to(x[0], (2, 6))):
            self.assert_equal(rt.identity(view), np.asarray(view, np.float32))

    def test_gives_arrays_of_their_own(self):
        x = sample(np.int32, 3)
        rt.identity(x)[:] = 100
        self.assertNotIn(100, x)

    def test_takes_pythons_numbers(self):
        self.assert_equal(rt.add([1, 2], 0.5), np.float32([1.5, 2.5]))
        self.assert_equal(rt.negative([[1]]), np.int32([[-1]]))

    def test_never_narrows_silently(self):
        self.assertRaisesRegex(TypeError, "float64", rt.negative, np.zeros(2))
        self.assertRaises(TypeError, rt.negative, "text")
        self.assertRaises(TypeError, rt.reshape, [1], [1.5])
        self.assertRaises(OverflowError, rt.negative, [2**40])
        self.assertRaises(OverflowError, rt.reshape, [1], np.int64([2**32 + 1]))
        self.assertRaises(rt.Error, rt.add, np.int32([1]), 0.5)

    def test_errors_have_tensorflows_codes(self):
        with self.assertRaisesRegex(rt.Error, r"^incompatible shapes \[2\] and \[3\]$") as caught:
            rt.add([1, 2], [1, 2, 3])
        self.assertEqual(caught.exception.code, 3)
        self.assertRaisesRegex(rt.Error, "no device GPU:99", rt.relu, 1, device="GPU:99")


if __name__ == "__main__":
    unittest.main()
