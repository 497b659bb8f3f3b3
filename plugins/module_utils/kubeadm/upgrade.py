"""Runs kubeadm's part of one node's upgrade."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping, Sequence
from typing import Any

from ..errors import KubeError
from ..system.changes import Changes
from ..system.state import ENROLMENT, exclusive
from ..transport import unpack_files
from . import applied, command, diagnosis, last_good, manifests, patch_files, renewal, static_pods
from .enrolment import ISSUED, JOIN


def converge(params: dict[str, Any], changes: Changes) -> None:
    """`due` comes from the versions that run. The record cannot tell, since the undo puts it back."""
    version, timeout = params["version"], params["timeout"]
    with exclusive(changes.check_mode) as state:
        # In check mode, a node that the run adopts has no record yet.
        record = state.get(ENROLMENT) or params["record"]
        components = [] if record["action"] in (JOIN, ISSUED) else list(manifests.live())
        ends = renewal.ends(params["certificates"])
        if params["due"]:
            patches = patch_files.digests_in(params["patch_directory"])
            manifests.keep_edits(components, record.get("manifests", {}), changes)
            changes.restarts.extend(components)
            changes.do(f"upgrade {record['name']} to {version}", lambda: _upgrade(record, components, params))
            for file in unpack_files(params["files"]):
                changes.put(file)
            if not changes.check_mode:
                # Files of the version before are nothing to go back to.
                last_good.save({})
                # kubeadm leaves the certificates of a component whose manifest stays the same.
                if renewal.unmoved(ends):
                    renewal.renew(ends, record, timeout)
                applied.note(state, patches=patches, manifests=manifests.digests() if components else {})
                state.set(ENROLMENT, {**state.get(ENROLMENT), "version": version})
        elif ends:
            changes.restarts.extend(components)
            changes.do("renew the control plane's certificates", lambda: renewal.renew(ends, record, timeout))


def _upgrade(record: Mapping[str, Any], components: Sequence[str], params: Mapping[str, Any]) -> None:
    if record["action"] == ISSUED:
        return
    version, timeout, arguments = params["version"], params["timeout"], ["upgrade", "node"]
    # kubeadm stores the new version after the manifests, so after a cut the first control plane applies again.
    if record["action"] != JOIN and not _is_stored(version, timeout):
        arguments = ["upgrade", "apply", f"v{version}", "--yes"]
    if params["patch_directory"]:
        arguments.append(f"--patches={params['patch_directory']}")
    if params["ignore_preflight_errors"]:
        arguments.append(f"--ignore-preflight-errors={','.join(params['ignore_preflight_errors'])}")
    began, pods = time.time(), {part: static_pods.running(part, record["name"]) for part in components}
    try:
        command.kubeadm(arguments, [], timeout * (len(manifests.COMPONENTS) + 2))
    except command.KubeadmFailed as error:
        raise KubeError(diagnosis.explain_upgrade(error, record["name"], pods, began)) from None


def _is_stored(version: str, timeout: float) -> bool:
    return bool(re.search(rf"(?m)^kubernetesVersion: v{re.escape(version)}$", applied.in_cluster(timeout)))
