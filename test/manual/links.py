"""Checks that each link within the project leads to a file, and to a heading in it."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt

from plan import SOURCE_TREE


def check_links(pages: dict[str, str]) -> Iterator[str]:
    for page, markdown in pages.items():
        for link in find_links(markdown):
            name, _, anchor = link.partition("#")
            target = (SOURCE_TREE / page).parent / name
            if not target.exists():
                yield f"{page}: {link}\n  There is no such file."
            elif anchor and anchor not in find_anchors(target.read_text() if name else markdown):
                yield f"{page}: {link}\n  There is no such heading."


def find_links(markdown: str) -> Iterator[str]:
    for token in MarkdownIt().parse(markdown):
        for child in token.children or []:
            link = str(child.attrs.get("href") or child.attrs.get("src") or "")
            if link and "://" not in link:
                yield link


def find_anchors(markdown: str) -> set[str]:
    """As GitHub makes them of the headings."""
    tokens = MarkdownIt().parse(markdown)
    headings = (text.content for opening, text in zip(tokens, tokens[1:])
                if opening.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
