"""Runs the examples that need root: those of tracerd, on this machine's kernel."""

import ctypes
import os
import re
import shlex
import signal
import subprocess
import textwrap
from collections.abc import Iterator
from pathlib import Path

from plan import EXCEPTIONS, Step
from workspace import Workspace, wait_until

HAS_STARTED = re.compile(r"tracerd: (recording|waiting|serving)|tracerq: watching")
ENDS_BY_ITSELF = re.compile(r" -- | --background| dump ")
ADVICE = ("Mend the page, or the product. If the example needs something first, or has a word "
          f"that its reader must replace, say so in {EXCEPTIONS}.")

CLONE_NEWNS = 0x20000
PR_SET_CHILD_SUBREAPER = 36


def isolate() -> None:
    """Mounts tracefs and hides the machine's tracerd service, for this process alone."""
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.unshare(CLONE_NEWNS) != 0:
        raise OSError(ctypes.get_errno(), "live tests need root and a kernel with tracefs")
    subprocess.run(["sh", "-ec", """
        mount --make-rprivate /
        [ -e /sys/kernel/tracing/events ] || mount -t tracefs none /sys/kernel/tracing
        mount -t tmpfs -o mode=755 none /run"""], check=True)
    # What an example leaves in the background becomes our child, so that it can be ended.
    libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def check_page(steps: list[Step], scratch: Path) -> Iterator[str]:
    workspace = Workspace(scratch)
    workspace.write("config.pbtxt", Path("config/sched.pbtxt").read_bytes())
    try:
        for step in steps:
            if fault := run_step(step, workspace):
                yield f"{step.example}\n" + textwrap.indent(f"{fault}\n{ADVICE}", "  ")
    finally:
        end_children()


def run_step(step: Step, workspace: Workspace) -> str | None:
    script = step.code
    if step.example.language == "textproto":
        workspace.write("example.pbtxt", step.code.encode())
        script = "tracerd --config example.pbtxt"
    earlier_traces = list_traces(workspace)
    if ENDS_BY_ITSELF.search(script):
        outcome = workspace.run(script)
    else:
        outcome = workspace.run(script, interrupt_when=lambda err: bool(HAS_STARTED.search(err)))
    if outcome.status != 0:
        return str(outcome)
    if "--background" in script:
        return None
    for trace, _ in list_traces(workspace) - earlier_traces:
        report = workspace.run("tracerq report " + shlex.quote(trace))
        if report.status != 0:
            return f"tracerq cannot report on {trace}: {report}"
    return None


def list_traces(workspace: Workspace) -> set[tuple[str, int]]:
    return {(file.name, file.stat().st_mtime_ns) for file in workspace.path.glob("*.pftrace")}


def end_children() -> None:
    children = Path(f"/proc/self/task/{os.getpid()}/children")
    while pids := children.read_text().split():
        pid = int(pids[0])
        os.kill(pid, signal.SIGTERM)
        if not wait_until(lambda: os.waitpid(pid, os.WNOHANG)[0] == pid):
            os.kill(pid, signal.SIGKILL)
            raise TimeoutError(f"process {pid} did not end on SIGTERM")
