#!/usr/bin/python3 -B
"""Runs every example in the README and the manual, as the Markdown has it, and follows every link.

Usage: manual_test.py queries|recordings
"""

import itertools
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import queries
import recordings
from examples import find_examples
from links import check_links
from plan import EXCEPTIONS, Exceptions, Plan, Step, make_plan


def plan_for(pages: dict[str, str], exceptions: str) -> Plan:
    examples = [example for page, text in pages.items() for example in find_examples(page, text)]
    return make_plan(examples, Exceptions(exceptions))


def steps_by_page(plan: Plan, records: bool) -> Iterator[tuple[str, list[Step]]]:
    chosen = (step for step in plan.steps if step.records == records)
    for page, steps in itertools.groupby(chosen, lambda step: step.example.page):
        yield page, list(steps)


def check_queries(pages: dict[str, str], plan: Plan, scratch: Path) -> Iterator[str]:
    yield from plan.complaints
    yield from check_links(pages)
    traces = queries.Traces(scratch)
    for page, steps in steps_by_page(plan, records=False):
        yield from queries.check_page(steps, pages[page], traces)


def check_recordings(plan: Plan, scratch: Path) -> Iterator[str]:
    recordings.isolate()
    for _, steps in steps_by_page(plan, records=True):
        yield from recordings.check_page(steps, scratch)


def main() -> int:
    paths = [Path("README.md"), *sorted(Path("docs").rglob("*.md"))]
    pages = {str(path): path.read_text() for path in paths}
    plan = plan_for(pages, Path(EXCEPTIONS).read_text())
    records = {"queries": False, "recordings": True}[sys.argv[1]]
    with tempfile.TemporaryDirectory() as directory:
        scratch = Path(directory)
        complaints = list(
            check_recordings(plan, scratch) if records else check_queries(pages, plan, scratch))
    for complaint in complaints:
        print(complaint, end="\n\n")
    count = sum(step.records == records for step in plan.steps)
    print(f"{count} examples run, {len(plan.not_run)} listed, {len(complaints)} to mend.")
    return 1 if complaints or count == 0 else 0


if __name__ == "__main__":
    sys.exit(main())
