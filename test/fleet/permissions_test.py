#!/usr/bin/python3 -B
"""The Spark job's tables are no more open than its traces."""

import tempfile
import unittest
from pathlib import Path

from permissions import mask_for


class MaskTest(unittest.TestCase):
    def setUp(self):
        self.top = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.traces = self.top / "traces"
        self.traces.mkdir()
        (self.traces / "a").touch()

    def mask(self, file_mode, folder_mode, output="tables"):
        (self.traces / "a").chmod(file_mode)
        self.traces.chmod(folder_mode)
        return mask_for([f"file:{self.traces}/a"], f"file:{self.top}/{output}")

    def test_the_files_mode_counts(self):
        self.assertEqual(self.mask(0o644, 0o755), 0)
        self.assertEqual(self.mask(0o640, 0o755), 0o007)
        self.assertEqual(self.mask(0o600, 0o755), 0o077)

    def test_a_closed_folder_counts_unless_it_has_the_output_too(self):
        self.assertEqual(self.mask(0o644, 0o700), 0o077)
        self.assertEqual(self.mask(0o644, 0o700, "traces/tables"), 0)


if __name__ == "__main__":
    unittest.main()
