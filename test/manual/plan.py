"""Decides how each example is run, and holds exceptions.toml and the manual to each other."""

import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from examples import Example

EXCEPTIONS = "test/manual/exceptions.toml"
SOURCE_TREE = Path(__file__).resolve().parents[2]
SCRIPT = re.compile(r"\b(?:tools|test)/[\w/-]+\.(?:sh|py)")
LANGUAGES = ("sh", "sql", "python", "textproto", "rules")
RUNS_AS_IT_STANDS = re.compile(r"(sudo )?(tracerd|tracerq|sqlite3) ")
CALLS_TRACERD = re.compile(
    r"(^|[\s(;|])(tracerd|tracerq watch --history|start_service|attach_device)(\s|;|$)")
# As in "`tracerq info` shows them".
ONLY_NAMES_A_COMMAND = re.compile(r"tracerq [a-z]+")


@dataclass(frozen=True)
class Step:
    example: Example
    # The example's text, or what stands in for it.
    code: str

    @property
    def records(self) -> bool:
        if self.example.language == "sh":
            return CALLS_TRACERD.search(self.code) is not None
        return self.example.language == "textproto"


@dataclass
class Plan:
    steps: list[Step] = field(default_factory=list)
    not_run: list[Example] = field(default_factory=list)
    complaints: list[str] = field(default_factory=list)


class Exceptions:
    """The entries of exceptions.toml. It remembers which of them were needed."""

    def __init__(self, toml: str) -> None:
        tables = tomllib.loads(toml)
        self._placeholders: dict[str, str] = tables["placeholders"]
        self._run_as: dict[str, str] = tables["run_as"]
        self._not_run = {text.strip() for texts in tables["not_run"].values() for text in texts}
        self.unused = {*self._placeholders, *self._run_as, *self._not_run}

    def excuses(self, example: Example) -> bool:
        self.unused.discard(example.text)
        return example.text in self._not_run

    def script_for(self, command: str) -> str | None:
        if command in self._run_as:
            script = self._run_as[command].replace("{}", command)
        elif ONLY_NAMES_A_COMMAND.fullmatch(command):
            script = f"{command} --help | grep 'Usage: {command} '"
        elif RUNS_AS_IT_STANDS.match(command):
            script = command
        else:
            return None
        for word, value in self._placeholders.items():
            script, count = re.subn(rf"(?<!\S){re.escape(word)}\b", lambda _: value, script)
            if count:
                self.unused.discard(word)
        return script


def make_plan(examples: list[Example], exceptions: Exceptions) -> Plan:
    plan = Plan()
    for example in examples:
        if exceptions.excuses(example):
            plan.not_run.append(example)
            plan.complaints += [f"{example}\n  There is no such script: {script}"
                                for script in SCRIPT.findall(example.text)
                                if not (SOURCE_TREE / script).exists()]
        elif example.language not in LANGUAGES:
            plan.complaints.append(
                f"{example}\n  Fence this block and label it: `text` for output or a diagram, or "
                f"else one of {', '.join(LANGUAGES)}. A config is textproto.")
        elif example.language != "sh":
            plan.steps.append(Step(example, example.text))
        elif script := exceptions.script_for(example.text):
            plan.steps.append(Step(example, script))
        else:
            plan.complaints.append(
                f"{example}\n  This is neither run nor listed. Copy it into {EXCEPTIONS}: under "
                "[run_as] with a script that runs it, or under [not_run] below the reason.")
    plan.complaints += [
        f"{EXCEPTIONS}: {text}\n  No page has this any more. Delete the entry, or change it as the "
        "page was changed." for text in sorted(exceptions.unused)]
    return plan
