import subprocess
import unittest

from declarations import LIBRARY, declarations


class ExportsTest(unittest.TestCase):
    def test_the_library_exports_what_the_headers_declare_and_no_more(self):
        listing = subprocess.check_output(["nm", "--dynamic", "--defined-only", LIBRARY], text=True)
        exported = [line.split()[-1] for line in listing.splitlines()]
        self.assertIn("TFE_Execute", exported)
        self.assertEqual(sorted(exported), sorted(declarations()))


if __name__ == "__main__":
    unittest.main()
