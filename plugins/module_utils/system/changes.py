"""The ledger of a module run. Every change goes through it, so check mode takes the same path."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..redact import redact
from . import excerpt
from .files import read_text, write_text


@dataclass(frozen=True)
class File:
    """A text file as it should be. A content of None means that it should not exist.

    A `shared` file holds text that is not ours. Its diff shows only the lines that change, and none if the whole
    file comes or goes, as a copy does.
    """

    path: str
    content: str | None
    mode: int = 0o644
    directory_mode: int = 0o755
    shared: bool = False

    def differs(self) -> bool:
        return read_text(self.path) != self.content or self._wrong_mode() is not None

    def _wrong_mode(self) -> int | None:
        if self.content is None or not os.path.exists(self.path):
            return None
        mode = stat.S_IMODE(os.stat(self.path).st_mode)
        return None if mode == self.mode else mode


class Changes:
    """Applies changes, or in check mode only notes them, and reports both alike."""

    def __init__(self, check_mode: bool) -> None:
        self.check_mode = check_mode
        self.actions: list[str] = []
        self.paths: list[str] = []
        self.restarts: list[str] = []
        self.warnings: list[str] = []
        self.secrets: list[str] = []
        # By path, the text before and after. It is not redacted, and no report has it.
        self.edits: dict[str, tuple[str, str]] = {}
        self._diffs: list[dict[str, str]] = []

    @property
    def changed(self) -> bool:
        return bool(self.actions or self.paths)

    def put(self, file: File) -> bool:
        """Bring a file to its wanted state; return whether it was not there yet."""
        if not file.differs():
            return False
        before, old_mode = read_text(file.path), file._wrong_mode()
        if not self.check_mode:
            if file.content is None:
                os.unlink(file.path)
            else:
                write_text(file.path, file.content, file.mode, file.directory_mode)
        self.paths.append(file.path)
        if before != file.content:
            self.edits[file.path] = (before or "", file.content or "")
            self.show(file.path, *self._showable(before, file))
        if old_mode is not None:
            self.show(file.path, f"mode {old_mode:04o}\n", f"mode {file.mode:04o}\n")
        return True

    def _showable(self, before: str | None, file: File) -> tuple[str, str]:
        if not file.shared:
            return before or "", file.content or ""
        if before is None or file.content is None:
            return excerpt.size(before), excerpt.size(file.content)
        # A secret that spans lines is known by its first and last, so it is masked before they are left out.
        return excerpt.changed_lines(self.redact(before), self.redact(file.content))

    def do(self, description: str, action: Callable[[], object], path: str | None = None) -> None:
        """Make a change that is not a text file, such as "restart kubelet".

        It is noted first, because an action that fails halfway has changed something too.
        """
        self.actions.append(description)
        if path:
            self.paths.append(path)
        if not self.check_mode:
            action()

    def show(self, name: str, before: str, after: str) -> None:
        """Add a comparison to the output of --diff."""
        before, after = self.redact(before), self.redact(after)
        if before == after:
            after += "(a secret value changes)\n"
        self._diffs.append({"before_header": name, "after_header": name, "before": before, "after": after})

    def warn(self, text: str) -> None:
        self.warnings.append(text)

    def redact(self, text: str) -> str:
        return redact(text, self.secrets)

    def report(self, with_diff: bool) -> dict[str, Any]:
        actions = [self.redact(action) for action in self.actions]
        result: dict[str, Any] = {
            "changed": self.changed,
            "paths": self.paths,
            "actions": actions,
            "restarts": self.restarts,
        }
        if with_diff and self.changed:
            summary = [{"prepared": "\n".join(f"* {action}" for action in actions)}] if actions else []
            result["diff"] = self._diffs + summary
        return result
