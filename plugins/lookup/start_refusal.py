from __future__ import annotations

DOCUMENTATION = r"""
name: start_refusal
short_description: "Internal: refuse --start-at-task for a task of the collection"
version_added: 0.2.0
description:
  - The playbooks call this while they choose their first hosts, which Ansible does even for a play that it skips.
author: The baremetal.kube maintainers
"""

import fnmatch
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from ansible import context
from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

_ROOT = Path(__file__).parents[2]


class LookupModule(LookupBase):
    def run(self, terms: list[Any], variables: Any = None, **kwargs: Any) -> list[Any]:
        start = context.CLIARGS.get("start_at_task")
        if start and any(name == start or fnmatch.fnmatch(name, start) for name in _task_names()):
            raise AnsibleError(
                "--start-at-task would skip the plan, on which every task of baremetal.kube depends. Run the whole "
                "playbook: it goes on where the last run ended, and --limit and --tags narrow it."
            )
        return []


def _task_names() -> Iterator[str]:
    for path in (path for folder in ("", "flows/", "tasks/") for path in _ROOT.glob(f"playbooks/{folder}*.yml")):
        yield from _names(yaml.safe_load(path.read_bytes()))
    for path in _ROOT.glob("roles/*/tasks/*.yml"):
        for name in _names(yaml.safe_load(path.read_bytes())):
            yield from (name, f"baremetal.kube.{path.parts[-3]} : {name}")


def _names(items: list[dict[str, Any]]) -> Iterator[str]:
    for item in items:
        inner = [task for key in ("tasks", "block", "always") for task in item.get(key, ())]
        yield from _names(inner) if inner else [item["name"]]
