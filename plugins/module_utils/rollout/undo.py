"""What a node does by itself about a change that no run has confirmed: at its timer, or at the next boot."""

from __future__ import annotations

import sys

from .. import paths
from ..clients.client import Client
from ..cluster import cordon, describe
from ..errors import KubeError
from ..kubelet.health import require_alive
from ..poller import Deadline, NotYet, poll
from ..system import machine, program, restore
from ..system.commands import attempt
from ..system.state import exclusive

PROGRAM = f"{restore.DIRECTORY}/undo.pyz"

_UNCORDON = "uncordon"
_TIMEOUT = 3600


def main() -> None:
    if sys.argv[1:] == [_UNCORDON]:
        poll(_uncordon, "this node to be Ready", Deadline(_TIMEOUT), interval=2)
        return
    with exclusive(check_mode=False):
        found = restore.manifest()
        if found and found.get("ends_boot") not in (None, machine.boot_id()):
            # The run has asked for this boot, and goes on. The timer still guards the rest of the turn.
            restore.save({**found, "ends_boot": None})
        elif found and not found.get("restored"):
            print(f"Restored the last good state, and restarted: {', '.join(restore.restore(found)) or 'nothing'}")
            if found.get("cordon"):
                # A unit of its own, since the kubelet starts only once this one has ended.
                unit = ["systemd-run", "--no-block", "--collect", "--unit=baremetal-kube-uncordon"]
                attempt([*unit, *program.command(PROGRAM), _UNCORDON])


def _uncordon() -> None:
    with exclusive(check_mode=False):
        found = restore.manifest()
        # Otherwise a run has taken over.
        taken = found.get("cordon") if found and found.get("restored") else None
        if not taken:
            return
        try:
            require_alive()
            client = Client.from_kubeconfig(paths.KUBELET_KUBECONFIG)
            name, mark = taken["node"], taken["mark"]
            if not describe.is_ready(describe.node(client, name) or {}):
                raise NotYet(f"{name} is not Ready")
            cordon.lift(client, name, [mark])
        except KubeError as error:
            raise NotYet(str(error)) from None
