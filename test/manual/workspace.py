"""A directory in which a page's examples run, one after another, as they would for its reader."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

# Bazel starts a test among its files.
PROJECT = Path.cwd()
PATIENCE_SECONDS = 120
PREAMBLE = ". $PROJECT/test/shell_helpers.sh; . $PROJECT/test/manual/stand_ins.sh\n"


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str

    def __str__(self) -> str:
        return f"exit status {self.status}\n{self.err.strip()}".strip()


class Workspace:
    def __init__(self, parent: Path) -> None:
        self.path = Path(tempfile.mkdtemp(dir=parent))
        (self.path / "config").symlink_to(PROJECT / "config")

    def write(self, name: str, content: bytes) -> None:
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_bytes(content)

    def run(self, script: str, interrupt_when: Callable[[str], bool] = lambda _: False) -> Outcome:
        """Presses Ctrl-C once `interrupt_when` holds for the standard error so far."""
        environment = {**os.environ, "PROJECT": str(PROJECT), "HOME": str(self.path), "TZ": "UTC"}
        # Files, since what goes on in the background would keep a pipe open.
        with tempfile.NamedTemporaryFile() as out, tempfile.NamedTemporaryFile() as err:
            shell = subprocess.Popen(
                ["bash", "-eo", "pipefail", "-c", PREAMBLE + script],
                cwd=self.path, env=environment, start_new_session=True,
                stdin=subprocess.DEVNULL, stdout=out, stderr=err)
            if wait_until(lambda: shell.poll() is not None or interrupt_when(read(err.name))):
                if shell.poll() is None:
                    os.killpg(shell.pid, signal.SIGINT)
            if not wait_until(lambda: shell.poll() is not None):
                os.killpg(shell.pid, signal.SIGKILL)
            return Outcome(shell.wait(), read(out.name), read(err.name))


def read(path: str) -> str:
    return Path(path).read_text(errors="replace")


def wait_until(condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.005)
    return True
