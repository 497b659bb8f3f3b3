"""The ledger of a module run. Every change goes through it, so check mode takes the same path."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ..model.change import Change, Diff, Key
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
        self.records: list[Change] = []
        self.diffs: list[Diff] = []
        self.warnings: list[str] = []
        self.secrets: list[str] = []
        # The resource that is being converged.
        self.resource = ""
        # The paths that earlier tasks of the run have changed, or in check mode would have.
        self.earlier: list[str] = []
        # By path, the text before and after. It is not redacted, and no report has it.
        self.edits: dict[str, list[str]] = {}

    @property
    def changed(self) -> bool:
        return any(change.kind != "drain" for change in self.records)

    @property
    def actions(self) -> list[str]:
        return [change.description for change in self.records if change.kind == "action"]

    @property
    def paths(self) -> list[str]:
        return [path for change in self.records for path in change.paths]

    @property
    def restarts(self) -> list[str]:
        return [name for change in self.records for name in change.restarts]

    def has_changed(self, path: str | None) -> bool:
        return path in self.earlier or path in self.paths

    def put(self, file: File) -> bool:
        """Bring a file to its wanted state; return whether it differed."""
        if not file.differs():
            return False
        before, old_mode = read_text(file.path), file._wrong_mode()
        if not self.check_mode:
            if file.content is None:
                os.unlink(file.path)
            else:
                write_text(file.path, file.content, file.mode, file.directory_mode)
        self.records.append(Change("file", resource=self.resource, paths=[file.path]))
        if before != file.content:
            self.edits[file.path] = [before or "", file.content or ""]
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

    def do(
        self,
        description: str,
        action: Callable[[], object] | None,
        *paths: str,
        keys: Sequence[Key] = (),
        restarts: Sequence[str] = (),
        node: str | None = None,
        is_consequence: bool = False,
        subject: str = "",
    ) -> None:
        """Make a change that is not a text file, such as "restart kubelet". With no action, the caller makes it.

        It is noted first, because an action that fails halfway has changed something too.
        """
        text = self.redact(description)
        self.records.append(
            Change("action", text, self.resource, [*paths], [*keys], [*restarts], node, is_consequence, subject)
        )
        if action and not self.check_mode:
            action()

    def need_drain(self, reason: str) -> None:
        self.records.append(Change("drain", reason, self.resource))

    def show(self, name: str, before: str, after: str) -> None:
        """Add a comparison to the output of --diff."""
        before, after = self.redact(before), self.redact(after)
        if before == after:
            after += "(a secret value changes)\n"
        self.diffs.append(Diff(name, before, after))

    def warn(self, text: str) -> None:
        self.warnings.append(text)

    def redact(self, text: str) -> str:
        return redact(text, self.secrets)

    def report(self, with_diff: bool) -> dict[str, Any]:
        """Return the changes as the fields of an Ansible result."""
        actions = self.actions
        result = {"changed": self.changed, "paths": self.paths, "actions": actions, "restarts": self.restarts}
        if with_diff and self.changed:
            shown = [
                {"before_header": diff.name, "after_header": diff.name, "before": diff.before, "after": diff.after}
                for diff in self.diffs
            ]
            if actions:
                shown.append({"prepared": "\n".join(f"* {action}" for action in actions)})
            result["diff"] = shown
        return result
