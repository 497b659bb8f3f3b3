"""Reads and writes systemd's EnvironmentFile format, and the words that `$VARIABLE` yields in ExecStart.

A value is parsed twice, first as part of the file and then as words. Neither stage is a shell's.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_BLANK = re.compile(r"[ \t\r\n]*")
_COMMENT = re.compile(r"[#;][^\r\n]*")
_CONTINUED_COMMENT = re.compile(r"[#;](?:[^\\\r\n]|\\.?)*", re.DOTALL)
_KEY = re.compile(r"(.[^=\r\n]*)(=?)")
_QUOTED = re.compile(r"""[ \t]*(?:'([^']*)('?)|"((?:[^"\\]|\\.?)*)("?))""", re.DOTALL)
_BARE = re.compile(r"[ \t]*((?:[^\\\r\n]|\\.?)*)", re.DOTALL)
_EXPORT = re.compile(r"\Aexport[ \t]+")
_SHELL_PIECE = re.compile(r"""('[^'\r\n]*'|"[^"\r\n]*")|(?<=[ \t])#[^\r\n]*""")
_WORD = re.compile(r"""(?:[^ \t\r\n'"\\]|\\.?|'(?:[^'\\]|\\.?)*'?|"(?:[^"\\]|\\.?)*"?)+""", re.DOTALL)
_WORD_PIECE = re.compile(r"""'((?:[^'\\]|\\.?)*)'?|"((?:[^"\\]|\\.?)*)"?|(\\.?|.)""", re.DOTALL)


class Assignment(NamedTuple):
    """`start` and `end` bound its text, without the line ending. If unclosed, a quote runs to the end."""

    name: str
    value: str
    start: int
    end: int
    unclosed: bool


def assignments(text: str, comments_continue: bool = False) -> Iterator[Assignment]:
    """Yield a file's assignments in order. Before systemd 254, a backslash continued a comment."""
    position = 0
    while (start := _match(_BLANK, text, position).end()) < len(text):
        comment = (_CONTINUED_COMMENT if comments_continue else _COMMENT).match(text, start)
        key = comment or _match(_KEY, text, start)
        position = key.end()
        if not comment and key[2]:
            value, position, unclosed = _value(text, position)
            yield Assignment(key[1].rstrip(" \t"), value, start, position, unclosed)


def variables(text: str, comments_continue: bool = False) -> dict[str, str]:
    return {found.name: found.value for found in assignments(text, comments_continue)}


def as_meant(text: str) -> dict[str, str]:
    """Read a file that systemd does not: as in a shell, `export` may lead a line and a comment may end it."""
    bare = _SHELL_PIECE.sub(r"\1", text)
    return {_EXPORT.sub("", found.name): found.value for found in assignments(bare)}


def ignored(text: str) -> list[str]:
    """Return the variables that a file means to set and systemd passes over, for `export` or a byte order mark."""
    read = variables(text)
    meant = (_EXPORT.sub("", name.removeprefix("\ufeff")) for name in read)
    return [name for name in dict.fromkeys(meant) if name not in read and name.isidentifier()]


def _match(pattern: re.Pattern[str], text: str, position: int) -> re.Match[str]:
    match = pattern.match(text, position)
    assert match, "these patterns match wherever they are tried"
    return match


def _value(text: str, position: int) -> tuple[str, int, bool]:
    value, unclosed = "", False
    while quoted := _QUOTED.match(text, position):
        single, single_end, double, double_end = quoted.groups()
        value += single if double is None else re.sub(r'\\(?:(["\\$`])|\n|\Z)', r"\1", double)
        position, unclosed = quoted.end(), not (single_end or double_end)
    bare = _match(_BARE, text, position)
    # A backslash joins lines or protects a character; space at the end is dropped unless protected.
    value += re.sub(r"\\[\r\n]|\\(.?)|[ \t]+\Z|([ \t]+)", r"\1\2", bare[1])
    return value, bare.end(), unclosed


def split(value: str) -> list[str]:
    """Return the arguments that `$VARIABLE` becomes when it has this value."""
    return [
        "".join(re.sub(r"(?s)\\(.?)", r"\1", "".join(piece)) for piece in _WORD_PIECE.findall(word))
        for word in _WORD.findall(value)
    ]


def _quoted(text: str, special: str) -> str:
    return '"' + "".join(f"\\{character}" if character in special else character for character in text) + '"'


def join(words: Iterable[str]) -> str:
    """Return the value that `split` takes apart into these words. Of `--name=value`, the value is quoted."""

    def protect(word: str) -> str:
        if word and not re.search(r"""[ \t\r\n'"\\]""", word):
            return word
        name = _match(re.compile(r"(--[\w-]+=)?"), word, 0)[0]
        return name + _quoted(word[len(name) :], '"\\')

    return " ".join(map(protect, words))


def assign(name: str, value: str) -> str:
    """Return the assignment, without a line ending, that gives a variable this value."""
    return name + "=" + _quoted(value, '"\\$`')
