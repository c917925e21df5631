"""Finds the commands, queries, configs and programs in a page of Markdown."""

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt

# Inline code is a command if it is one of the project's scripts, or one of these with arguments.
INLINE_COMMAND = re.compile(
    r"(tracerd|tracerq|sudo|adb|apt|bazel|sqlite3|sysctl|systemctl) "
    r"|((tools|test)/\S+\.sh|\.ci/run)( |$)")
INLINE_QUERY = re.compile(r"(select|with) .* from ", re.IGNORECASE)


@dataclass(frozen=True)
class Example:
    page: str
    line: int
    # The label of its block, such as `sql`. One of `sh` is a single command.
    language: str
    text: str

    def __str__(self) -> str:
        return f"{self.page}:{self.line}: {self.text}"


def find_examples(page: str, markdown: str) -> Iterator[Example]:
    seen_inline = set()
    for token in MarkdownIt().parse(markdown):
        if token.map is None:
            continue
        line = token.map[0] + 1
        if token.type == "fence" and token.info == "sh":
            yield from split_into_commands(page, line + 1, token.content)
        elif token.type in ("fence", "code_block") and token.info != "text":
            yield Example(page, line, token.info, token.content.strip())
        for child in token.children or []:
            if child.type == "softbreak":
                line += 1
            if child.type != "code_inline" or child.content in seen_inline:
                continue
            seen_inline.add(child.content)
            # A table's cell has to escape its bars.
            text = child.content.replace("\\|", "|")
            if INLINE_COMMAND.match(text):
                yield Example(page, line, "sh", text)
            elif INLINE_QUERY.match(text):
                yield Example(page, line, "sql", text)


def split_into_commands(page: str, first_line: int, script: str) -> Iterator[Example]:
    lines: list[str] = []
    all_lines = script.splitlines()
    for index, line in enumerate(all_lines):
        lines.append(re.sub(r"(^|\s+)# .*", "", line))
        command = "\n".join(lines)
        if index + 1 < len(all_lines) and not is_complete(command):
            continue
        if command.strip():
            one_line = re.sub(r"\s*\\\n\s*", " ", command)
            yield Example(page, first_line + index + 1 - len(lines), "sh", one_line.strip())
        lines = []


def is_complete(command: str) -> bool:
    parsed = subprocess.run(["bash", "-n", "-c", command], capture_output=True)
    return not command.endswith("\\") and parsed.returncode == 0 and not parsed.stderr
