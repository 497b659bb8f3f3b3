"""Reads the newest whole lines of journals and of containers' logs, without what they quote of workloads.

A line is taken whole or not at all, so no cut leaves half of a secret that could not be recognised.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import subprocess
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone

from ..errors import KubeError
from ..system.commands import which

# journalctl's own limit for a field.
LONGEST_LINE = 4096
LEFT_OUT = "[left out]"
_TOO_LONG = f"[left out: a line of more than {LONGEST_LINE} bytes]"
_SECONDS = 20
# From here on, a line quotes an object, a command or its output. The kubelet gives the cause after some of them.
_QUOTATION = re.compile(
    r"""(?x)
    ( &(?:\w+\.)?(?!\w*Metadata\{)[A-Z]\w*\{ | \b(?:core|apps|batch|v1)\.[A-Z]\w*\{ | \bEnvVar\{
    | \{\\*"(?:apiVersion|kind|metadata|spec|status|data)\\*":
    | \b(?:output|execCommand|cmd|args|envs?|body|containerStatus|podStatus)(?:=|":)
    | \bcommand\ ['\[] | \b(?:Request|Response)\ Body | \b[Cc]ommand\ line: | \benvironment\ variable\b
    | (?<=[Pp]robe\ failed:) | (?<=hook\ failed) | \bconfig\ \{ | (?<=cri\ plugin")\ config=
    ) .*? (?=\ start\ failed\ in\ pod\ |\ for\ pod\ \\"|$)"""
)
# The API's audit log, where it goes to standard output; the kernel's; a dump of bytes; the rest of a quotation.
_FOREIGN = re.compile(r'"auditID": ?"|\bAUDIT: |^audit: |^[0-9a-f]{8}  [0-9a-f]{2} |^\s(?!\S+\.go:\d+)')
_CRI_LINE = re.compile(r"(?P<second>[\dT:-]{19})[.\d]*(?P<zone>Z|[+-]\d\d:\d\d) (?P<stream>\w+) (?P<tag>[FP]) ?(.*)")


@dataclass(frozen=True)
class Excerpt:
    lines: list[str]
    # Whether there was more than fitted.
    is_cut: bool = False
    # Whether its end matters most, as with a log.
    is_log: bool = False
    error: str | None = None

    @property
    def size(self) -> int:
        return sum(map(_size, self.lines))

    def within(self, limit: int) -> Excerpt:
        kept, is_cut = _first(reversed(self.lines) if self.is_log else self.lines, limit)
        return Excerpt(kept[::-1] if self.is_log else kept, self.is_cut or is_cut, self.is_log, self.error)


def _size(line: str) -> int:
    return len(line.encode(errors="replace")) + 1


def _first(lines: Iterable[str], limit: int) -> tuple[list[str], bool]:
    kept: list[str] = []
    for line in lines:
        if (limit := limit - _size(line)) < 0:
            return kept, True
        kept.append(line)
    return kept, False


def _own_words(entries: Iterable[tuple[str, str]]) -> list[str]:
    """An entry has its heading and its message. Of an error on several lines, only the first is kept."""
    lines, previous = [], ""
    for heading, message in entries:
        text = message.strip() if previous.endswith(" err=<") else message
        if not _FOREIGN.search(text):
            lines.append(f"{heading} {_QUOTATION.sub(LEFT_OUT, text)}")
        previous = message
    return lines


@contextlib.contextmanager
def _output(argv: Sequence[str], failures: list[str]) -> Iterator[Iterator[str]]:
    """Yield a program's lines as they come. If it fails before the reader has had enough, `failures` says so."""
    if not (program := which(argv[0])):
        raise KubeError(f"{argv[0]} is not installed.")
    process = subprocess.Popen(
        [program, *argv[1:]],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={"LC_ALL": "C"},
    )
    timer = threading.Timer(_SECONDS, process.kill)

    def lines() -> Iterator[str]:
        assert process.stdout
        yield from (line[:-1].decode(errors="replace") for line in process.stdout if line.endswith(b"\n"))
        if status := process.wait():
            failures.append(f"{argv[0]} {f'ended with status {status}' if status > 0 else 'took too long'}.")

    with process:
        timer.start()
        try:
            yield lines()
        finally:
            timer.cancel()
            process.kill()


def command(argv: Sequence[str], limit: int) -> Excerpt:
    failures: list[str] = []
    with _output(argv, failures) as lines:
        kept, is_cut = _first((line if _size(line) <= LONGEST_LINE else _TOO_LONG for line in lines), limit)
    return Excerpt(kept, is_cut, error=next(iter(failures), None))


def journal(selection: Sequence[str], since: float, limit: int) -> Excerpt:
    failures: list[str] = []
    options = ["--quiet", "--reverse", "--output=json", "--output-fields=MESSAGE,SYSLOG_IDENTIFIER,_LINE_BREAK"]
    entries: list[tuple[str, str]] = []
    is_cut, left = False, limit
    with _output(["journalctl", *options, f"--since=@{int(since)}", *selection], failures) as lines:
        for entry in map(json.loads, lines):
            # journald has split a line, and the entry after this one begins in the middle of it.
            if entry.get("_LINE_BREAK") == "line-max" and entries:
                entries.pop()
            if is_cut := left < 0:
                break
            message = entry.get("MESSAGE")
            if isinstance(message, list):
                message = bytes(byte for byte in message if isinstance(byte, int)).decode(errors="replace")
            moment = datetime.fromtimestamp(int(entry["__REALTIME_TIMESTAMP"]) / 1e6, timezone.utc)
            heading = f"{moment:%Y-%m-%dT%H:%M:%S.%f}Z {entry.get('SYSLOG_IDENTIFIER', '-')}:"
            entries.append((heading, _TOO_LONG if message is None else message.partition("\n")[0]))
            left -= _size(" ".join(entries[-1]))
    return Excerpt(_own_words(reversed(entries)), is_cut, True, next(iter(failures), None)).within(limit)


def container(path: str, since: float, limit: int) -> Excerpt:
    with open(path, "rb") as stream:
        start = stream.seek(max(os.fstat(stream.fileno()).st_size - limit, 0))
        # The last line may be half written, and the first half read.
        lines = stream.read(limit).decode(errors="replace").split("\n")[bool(start) : -1]
    # The streams whose next line may be the rest of one that the runtime has split.
    split = {"stdout", "stderr"} if start else set()
    entries, has_older = [], False
    for match in filter(None, map(_CRI_LINE.fullmatch, lines)):
        is_rest = match["stream"] in split
        split = split | {match["stream"]} if match["tag"] == "P" else split - {match["stream"]}
        if datetime.fromisoformat(match["second"] + match["zone"].replace("Z", "+00:00")).timestamp() < int(since):
            has_older = True
        elif not is_rest:
            is_whole = match["tag"] == "F" and _size(match[5]) <= LONGEST_LINE
            entries.append((match[0].partition(" ")[0], match[5] if is_whole else _TOO_LONG))
    return Excerpt(_own_words(entries), bool(start) and not has_older, True)
