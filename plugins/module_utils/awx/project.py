"""The kit's project. AWX takes a job template only once a sync has found its playbook."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from ..errors import KubeError, some_of
from ..poller import Deadline, NotYet, poll
from .objects import Object, Objects

_FAILED = ("failed", "error", "canceled")
# AWX syncs a project by itself when one of these changes.
_SOURCE = ("scm_type", "scm_url", "scm_branch")


def converge(
    objects: Objects, key: Mapping[str, Any], fields: Mapping[str, Any], playbooks: Collection[str], timeout: int
) -> Object:
    project = objects.find("projects", f"project {key['name']!r}", **key)
    if not project.fields:
        objects.create(project, "projects/", {**key, **fields})
    else:
        same_source = all(project.fields[name] == fields[name] for name in _SOURCE)
        status = _last_sync(objects, project)["status"]
        if same_source and status == "successful":
            _require_playbooks(objects, project, playbooks)
        objects.update(project, fields)
        if same_source and status in (*_FAILED, "missing"):
            objects.post(f"sync {project.label} again", f"{project.path}update/", {})

    def synced() -> None:
        sync = _last_sync(objects, project)
        if sync["status"] in _FAILED:
            raise KubeError(
                f"The sync of {project.label} ended as {sync['status']!r}. Job {sync['id']} in AWX has its output. "
                "Check awx_kit_scm_url, awx_kit_scm_branch and awx_kit_scm_credential, and load again."
            )
        if sync["status"] != "successful":
            raise NotYet(f"it is {sync['status']}")

    if not objects.changes.check_mode:
        poll(synced, f"the sync of {project.label}", Deadline(timeout), interval=0.5)
        _require_playbooks(objects, project, playbooks)
    return project


def _require_playbooks(objects: Objects, project: Object, playbooks: Collection[str]) -> None:
    """An older revision would also pass over the kit's variables that it does not know, such as the approved plan."""
    if missing := sorted(set(playbooks) - set(objects.client.request("GET", f"{project.path}playbooks/"))):
        raise KubeError(
            f"The {project.label} is at a revision without {some_of(missing)}. Sync it in AWX to the revision of "
            "this kit, or give that as awx_kit_scm_branch, and load again."
        )


def _last_sync(objects: Objects, project: Object) -> dict[str, Any]:
    """Those of the type `run` are the copies that jobs make for themselves."""
    found = objects.client.page(f"{project.path}project_updates/", job_type="check", order_by="-id", page_size=1)
    return found[0] if found else {"status": "missing"}
