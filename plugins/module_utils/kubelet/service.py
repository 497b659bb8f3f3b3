"""Converges the kubelet's files and service."""

from __future__ import annotations

import os
from typing import Any

from .. import paths
from ..system import service
from ..system.changes import Changes
from ..system.state import exclusive
from ..transport import unpack_files
from . import checkpoints, health


def converge(params: dict[str, Any], changes: Changes) -> None:
    assume_drained = changes.check_mode and params["will_drain"]
    outdated = checkpoints.outdated(params["manager_policies"], assume_drained, params["root_directory"])

    def clear_checkpoints() -> None:
        for path in outdated:
            os.unlink(path)

    wanted = service.Service(
        name="kubelet",
        files=unpack_files(params["files"]),
        binary=paths.KUBELET,
        inputs=health.runtime_flags(params["flags"]),
        timeout=params["timeout"],
        settle=health.SETTLE,
        check=lambda unit: health.check(unit, params["flags"]),
        before_start=clear_checkpoints,
    )
    with exclusive(changes.check_mode) as state:
        for file in unpack_files(params["registration_files"]):
            changes.put(file)
        if params["enrolled"]:
            changes.paths.extend(outdated)
            service.converge(wanted, state, changes, params["replaced"], params["restart_reason"])
        else:
            service.stage(wanted, state, changes)
