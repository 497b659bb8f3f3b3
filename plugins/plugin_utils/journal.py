"""What each step of this run did, for its report. Ansible keeps no result of a task that failed in another play.

The file is in the run's own temporary directory, which ansible-playbook removes when it ends.
"""

from __future__ import annotations

import json
import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ansible import constants

PROBE = "node_probe"


@dataclass(frozen=True)
class Entry:
    # None for a step that runs once for all hosts.
    host: str | None
    step: str
    task: str
    in_turn: bool
    state: str | None = None
    failed: bool = False
    changed: bool = False
    actions: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    restarts: list[str] = field(default_factory=list)
    # By the name of a Node, or for the host itself.
    problems: Any = None
    # After an undo, the services that had no good files to go back to.
    left: list[str] = field(default_factory=list)


def _path() -> str:
    return os.path.join(constants.DEFAULT_LOCAL_TMP, "baremetal-kube.jsonl")


def note(task: Any, variables: Mapping[str, Any], step: str, result: Mapping[str, Any]) -> None:
    if not variables.get("_kube_flow"):
        return
    kept = ("failed", "changed", "actions", "paths", "restarts", "problems", "left")
    entry = {
        "host": None if task.run_once else variables["inventory_hostname"],
        "step": step,
        "task": task.name,
        "in_turn": bool(variables.get("_kube_in_rollout")),
        "state": task.args.get("state"),
        **{key: result[key] for key in kept if result.get(key)},
    }
    # One write, so that the lines of hosts that end together do not mix.
    with open(_path(), "ab", buffering=0) as stream:
        stream.write(json.dumps(entry).encode() + b"\n")


def by_host() -> dict[str | None, list[Entry]]:
    """A playbook may import several of ours. Each starts with its probes."""
    found: dict[str | None, list[Entry]] = defaultdict(list)
    is_probing = False
    with open(_path(), "rb") as stream:
        for entry in (Entry(**json.loads(line)) for line in stream):
            was_probing, is_probing = is_probing, entry.step == PROBE and entry.host is not None
            if is_probing and not was_probing:
                found.clear()
            found[entry.host].append(entry)
    return found
