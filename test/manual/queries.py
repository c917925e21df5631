"""Runs the examples that only read traces.

No one trace has all that the manual asks about. So each page is run once for each trace, with that
trace under every name that the pages use. An example must work on one of them, and crash on none.
"""

import ast
import contextlib
import json
import re
import subprocess
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from other_formats import systrace_page, trace_dat
from plan import EXCEPTIONS, Step
from workspace import PROJECT, Outcome, Workspace

TRACE_NAMES = ("TRACE", "trace.pftrace", "mem.pftrace", "stalls.pftrace", "big.pftrace",
               "before.pftrace", "after.pftrace", "now.pftrace", "series/mem.0001.pftrace",
               "history.0001.pftrace", "crash.pftrace")
ADVICE = (
    "Mend the page, or the product. If the example needs a process, an event or a time that no "
    "trace has, add that to test/manual/made_trace.cc. A new name of a trace goes in TRACE_NAMES "
    f"in test/manual/queries.py. If it is only part of a command, complete it in {EXCEPTIONS}.")


@dataclass(frozen=True)
class Fault:
    description: str
    # Whether another trace might do better.
    may_lack_data: bool = True


class Traces:
    """The guests' traces and the made one, and files in other tools' formats."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        made = scratch / "made.pftrace"
        subprocess.run([PROJECT / "test/manual/made_trace", made], check=True)
        subprocess.run([PROJECT / "test/made_history", scratch / "history", "0.2"], check=True)
        self._all = [*sorted(PROJECT.glob("test/data/*.pftrace")), made]
        self._others = {
            "trace.html": systrace_page(PROJECT / "analysis/tracerq", self._all[0]),
            "trace.dat": trace_dat(PROJECT / "kernel_formats/x86_64-6.1"),
            "script.sql": b"select count(*) from process;",
        }

    def for_page(self, markdown: str) -> list[Path]:
        """A page that tells its reader to try a trace is held to that one."""
        return [trace for trace in self._all
                if f"on `test/data/{trace.name}`" in markdown] or self._all

    def workspace_with(self, trace: Path) -> Workspace:
        workspace = Workspace(self._scratch)
        files = dict.fromkeys(TRACE_NAMES, trace.read_bytes()) | self._others
        files |= {f"hosts/{each.stem}/mem.0001.pftrace": each.read_bytes() for each in self._all}
        for name, content in files.items():
            workspace.write(name, content)
        (workspace.path / "history").symlink_to(self._scratch / "history")
        return workspace


def check_page(steps: list[Step], markdown: str, traces: Traces) -> Iterator[str]:
    workspaces = {trace.name: traces.workspace_with(trace) for trace in traces.for_page(markdown)}
    for step in steps:
        run = RUNNERS[step.example.language]
        faults = {name: fault for name, workspace in workspaces.items()
                  if (fault := run(step.code, workspace))}
        if len(faults) == len(workspaces) or not all(f.may_lack_data for f in faults.values()):
            details = [f"On {name}: {fault.description}" for name, fault in faults.items()]
            yield f"{step.example}\n" + textwrap.indent("\n".join([*details, ADVICE]), "  ")


def fault_of(outcome: Outcome) -> Fault | None:
    if outcome.status != 0:
        return Fault(str(outcome), may_lack_data=outcome.status == 1)
    return Fault(outcome.err.strip()) if "warning" in outcome.err else None


def run_command(script: str, workspace: Workspace) -> Fault | None:
    outcome = workspace.run(script)
    if fault := fault_of(outcome):
        return fault
    if not outcome.out and not re.search(r" -o |vacuum into", script):
        return Fault("it prints nothing")
    is_table_without_rows = re.fullmatch(r".*\n[- ]+\n", outcome.out)
    return Fault("no rows") if is_table_without_rows else None


def run_sql(sql: str, workspace: Workspace) -> Fault | None:
    workspace.write("example.sql", sql.encode())
    outcome = workspace.run("tracerq query --format json TRACE <example.sql")
    if fault := fault_of(outcome):
        return fault
    # A count or a sum gives a row even if it found nothing.
    has_values = any(value for row in json.loads(outcome.out or "[]") for value in row.values())
    return None if has_values else Fault("no rows, or only NULLs and zeros")


def run_rules(rules: str, workspace: Workspace) -> Fault | None:
    """Saves them under the name in their first comment, for the commands that follow."""
    comment = re.match(r"# (\S+\.rules)\n", rules)
    name = comment[1] if comment else "example.rules"
    workspace.write(name, rules.encode())
    return fault_of(workspace.run(f"tracerq query --rules {name} TRACE 'select 1'"))


def run_python(program: str, workspace: Workspace) -> Fault | None:
    """As in a notebook, the last line is the result."""
    names: dict[str, object] = {}
    try:
        *statements, last = ast.parse(program).body
        with contextlib.chdir(workspace.path):
            exec(ast.unparse(ast.Module(statements, [])), names)
            result = eval(ast.unparse(last), names)
    except Exception as error:
        return Fault(repr(error))
    return Fault("no rows") if getattr(result, "empty", False) else None


RUNNERS = {"sh": run_command, "sql": run_sql, "rules": run_rules, "python": run_python}
