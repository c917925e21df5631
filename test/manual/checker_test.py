#!/usr/bin/python3 -B
"""Each kind of mistake in a page fails the manual's test."""

import tempfile
import unittest
from pathlib import Path

from manual_test import check_queries, plan_for


def complaints_about(page, not_run="[]"):
    pages = {"page.md": page}
    plan = plan_for(pages, f"[placeholders]\n[run_as]\n[not_run]\nreason = {not_run}")
    with tempfile.TemporaryDirectory() as scratch:
        return "\n".join(check_queries(pages, plan, Path(scratch)))


def block(language, text):
    return f"```{language}\n{text}\n```\n"


class CheckerTest(unittest.TestCase):
    def test_a_good_page_passes(self):
        page = block("sh", "tracerq query TRACE \\\n 'select 1\n  + 1'  # two\n\nreboot")
        page += "# It's `here`\n\n[Up](#its-here), and [away](docs/sql.md#tables).\n\n"
        self.assertEqual(complaints_about(page + block("text", "output"), "['reboot']"), "")

    def test_each_mistake_is_named(self):
        cases = [
            (block("sh", "tracerq info TRACE\nreboot"), "page.md:3: reboot\n  This is neither run"),
            ("Run `sudo reboot`.", "neither run nor listed"),
            (block("", "tracerq info TRACE"), "label it"),
            ("| A |\n|---|\n| `tracerq info TRACE --wrong` |", "exit status 2"),
            ("See `tracerq wrong`.", "exit status 1"),
            (block("sh", "tracerq report TRACE --fail-above 1kb"), "exit status 1"),
            (block("sh", "tracerq query TRACE 'select 1 where false'"), "no rows"),
            (block("sql", "select count(*) from thread where name = 'nobody'"), "no rows"),
            ("Try `select wrong from thread`.", "no such column"),
            (block("rules", "instant wrong"), "the trace has no event wrong"),
            ("See [this](docs/wrong.md).", "There is no such file"),
            ("# Right\n\nSee [this](#wrong).", "There is no such heading"),
            (block("python", "import sqlite3\nsqlite3.wrong"), "AttributeError"),
        ]
        for page, complaint in cases:
            with self.subTest(page):
                self.assertIn(complaint, complaints_about(page))

    def test_a_stale_entry_is_named(self):
        self.assertIn("No page has this", complaints_about("Nothing.", "['reboot']"))

    def test_a_listed_script_must_exist(self):
        self.assertIn("no such script", complaints_about("`tools/x.sh`", "['tools/x.sh']"))


if __name__ == "__main__":
    unittest.main()
