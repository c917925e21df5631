#!/usr/bin/env python3
"""Which file gives the rows of which time."""

import unittest

from spans import Span, share_out


def span(file, start_ts, end_ts, recording="one"):
    return Span(file, "trace", recording, start_ts, end_ts)


def flags(new, earlier=()):
    return {file: [" ".join(share.flags) for share in shares]
            for file, shares in share_out(new, earlier).items()}


class ShareOutTest(unittest.TestCase):
    def test_rotated_files_and_other_recordings_stay_whole(self):
        others = [span("c", 100, 200, "two"), span("d", 100, 200, None), span("e", 100, 200, None)]
        self.assertEqual(flags([span("a", 100, 200), span("b", 200, 300), *others]), {})

    def test_the_longest_of_those_that_start_together_gives_all(self):
        self.assertEqual(flags([span("a", 100, 150), span("b", 100, 200)]), {"a": []})

    def test_a_later_snapshot_gives_what_follows_the_earlier(self):
        self.assertEqual(flags([span("b", 150, 300), span("a", 100, 200)]),
                         {"b": ["--from=0.000000051s"]})

    def test_a_file_gives_the_time_around_that_of_earlier_runs(self):
        self.assertEqual(flags([span("c", 100, 400)], [span("b", 250, 300), span("a", 150, 200)]),
                         {"c": ["--to=0.000000049s", "--from=0.000000101s --to=0.000000149s",
                                "--from=0.000000201s"]})

    def test_the_other_recordings_of_a_joined_file_stay_whole(self):
        self.assertEqual(flags([span("b", 100, 200), span("b", 100, 200, "two")],
                               [span("a", 100, 200)]), {"b": [""]})


if __name__ == "__main__":
    unittest.main()
