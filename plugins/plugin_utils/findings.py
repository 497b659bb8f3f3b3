"""Gathers problems and warnings, so that users see all their mistakes in one run."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from ..module_utils.errors import KubeError, problem_list


class Findings:
    def __init__(self) -> None:
        self.problems: list[str] = []
        self.warnings: list[str] = []

    def problem(self, text: str) -> None:
        if text not in self.problems:
            self.problems.append(text)

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)

    @contextlib.contextmanager
    def about(self, subject: str = "") -> Iterator[None]:
        """Note an error of the block as a problem of `subject`, and go on after the block."""
        try:
            yield
        except KubeError as error:
            self.problem(f"{subject}: {error}" if subject else str(error))

    def stop_if_any(self, subject: str) -> None:
        if self.problems:
            raise KubeError(problem_list(subject, self.problems))
