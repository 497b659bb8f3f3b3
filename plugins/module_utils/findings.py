"""Gathers problems and warnings, so that users see all their mistakes in one run."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from .errors import KubeError, some_of

T = TypeVar("T")


class Refused(KubeError):
    """Problems stopped a run before it changed anything."""

    def __init__(self, subject: str, problems: list[str]) -> None:
        count = "1 problem" if len(problems) == 1 else f"{len(problems)} problems"
        lines = [f"{subject} has {count}. Nothing was changed.", *(f"- {text}" for text in problems)]
        super().__init__("\n".join(lines))
        self.problems = problems


class Findings:
    """A text that is noted twice is listed once."""

    def __init__(self) -> None:
        self.problems: list[str] = []
        self.warnings: list[str] = []
        self._noted: set[tuple[str, str]] = set()

    def _note(self, kind: str, texts: list[str], text: str) -> None:
        if (kind, text) not in self._noted:
            self._noted.add((kind, text))
            texts.append(text)

    def problem(self, *parts: str) -> None:
        """Note a sentence, after the variable or option that it is about if that is given."""
        self._note("problem", self.problems, ": ".join(filter(None, parts)))

    def warn(self, text: str) -> None:
        self._note("warning", self.warnings, text)

    @contextlib.contextmanager
    def about(self, subject: str = "") -> Iterator[None]:
        """Note an error of the block as a problem of `subject`, and go on after the block."""
        try:
            yield
        except KubeError as error:
            self.problem(subject, str(error))

    def check(self, subject: str, check: Callable[..., T], *arguments: Any) -> T | None:
        """Return what `check` makes of the arguments, or note its error and return None."""
        with self.about(subject):
            return check(*arguments)
        return None

    def stop_if_any(self, subject: str) -> None:
        if self.problems:
            raise Refused(subject, self.problems)


def by_text(by_host: Mapping[str, Sequence[str]]) -> list[str]:
    """Tell once what several hosts have in common."""
    hosts_of = defaultdict(list)
    for host, texts in by_host.items():
        for text in texts:
            hosts_of[text].append(host)
    return [f"{some_of(hosts)}: {text}" for text, hosts in hosts_of.items()]
