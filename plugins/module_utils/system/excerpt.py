"""What a diff may show of a file that is not ours. Its other lines may hold secrets of any shape."""

from __future__ import annotations

import difflib


def changed_lines(before: str, after: str) -> tuple[str, str]:
    """Return both texts with only the lines that differ, each run of them under its line number."""
    old, new = before.splitlines(), after.splitlines()
    removed: list[str] = []
    added: list[str] = []
    for kind, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(None, old, new, False).get_opcodes():
        if kind != "equal":
            place = f"(at line {old_start + 1})"
            removed += [place, *old[old_start:old_end]]
            added += [place, *new[new_start:new_end]]
    return "".join(f"{line}\n" for line in removed), "".join(f"{line}\n" for line in added)


def size(text: str | None) -> str:
    return "" if text is None else f"(not shown; lines: {len(text.splitlines())})\n"
