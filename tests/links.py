"""Checks that the manual's links, anchors and paths lead somewhere, and that the README lists every page."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))
LINK = re.compile(r"\]\((?!https?:)([^)#\s]*)(?:#([^)\s]*))?\)")
# In lower case, since capitals stand for a name to fill in.
SOURCE_PATH = re.compile(r"`((?:frontend|emu|runtime|libcuda_shim|samples|tests)/[a-z0-9_./*-]*)`")


def prose(page: Path) -> str:
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page: Path) -> set[str]:
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def dead_ends(page: Path) -> Iterator[str]:
    text = prose(page)
    for path, anchor in LINK.findall(re.sub(r"`[^`]*`", "code", text)):
        target = page.parent / (path or page.name)
        if not target.exists():
            yield f"there is no {path}"
        elif anchor and anchor not in anchors(target):
            yield f"{target.name} has no heading for #{anchor}"
    for path in SOURCE_PATH.findall(text):
        if not any(ROOT.glob(path)):
            yield f"there is no {path}"


def faults() -> list[str]:
    listed = {ROOT / path for path, _ in LINK.findall(prose(README))}
    return [
        *(f"{page.relative_to(ROOT)}: {fault}" for page in [README, *PAGES] for fault in dead_ends(page)),
        *(f"README.md has no link to docs/{page.name}" for page in PAGES if page not in listed),
    ]


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
