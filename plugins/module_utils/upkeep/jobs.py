"""What a control plane does with no run. Its timers start this file, which has the same code as a run."""

from __future__ import annotations

import contextlib
import json
import os
import sys
from dataclasses import asdict, dataclass

from .. import paths
from ..backup import store
from ..cluster import lease
from ..errors import KubeError
from ..kubeadm import fence, pki, renewal
from ..kubeadm.enrolment import DONE, recorded
from ..system import outcome, restore
from ..system.changes import Changes
from ..system.files import read_text
from ..system.state import State, exclusive

FORMAT = 1
SETTINGS = f"{paths.CONFIG_DIR}/upkeep.json"
BACKUP, UPKEEP = "backup", "upkeep"
_LEASE = "baremetal-kube-renewal"


@dataclass(frozen=True)
class Settings:
    backup: store.Policy
    renew_days: int
    timeout: int

    def dump(self) -> bytes:
        return json.dumps({"format": FORMAT, **asdict(self)}, indent=1).encode() + b"\n"


def _settings() -> Settings:
    found = json.loads(read_text(SETTINGS) or "")
    return Settings(store.Policy(**found["backup"]), found["renew_days"], found["timeout"])


def main() -> None:
    record, changes = recorded(State()), Changes(check_mode=False)
    if not record or record["phase"] != DONE or fence.is_fenced():
        return
    try:
        if sys.argv[1:] == [BACKUP]:
            print(f"Took {store.take(_settings().backup, changes)}")
        else:
            fence.if_removed(record["name"], changes)
            _renew(_settings(), changes)
    except (KubeError, OSError) as error:
        sys.exit(changes.redact(str(error)))
    finally:
        print("".join(f"{line}\n" for line in (*changes.actions, *changes.warnings)), end="")


def _renew(settings: Settings, changes: Changes) -> None:
    if pki.expired():
        with outcome.noted(outcome.RENEWAL):
            renewal.revive(None, changes)
    elif pki.due(settings.renew_days):
        with outcome.noted(outcome.RENEWAL), exclusive(check_mode=False) as state, contextlib.ExitStack() as turn:
            record, guard, due = recorded(state), restore.manifest(), pki.due(settings.renew_days)
            # A run that is changing this node renews them itself.
            if not (record and due) or (guard and not guard.get("restored")):
                return
            # An interrupted renewal may have left the API server down, and has had its turn.
            if not os.path.exists(pki.RENEWING):
                seconds = (len(renewal.RESTARTED) + 1) * settings.timeout
                turn.enter_context(lease.held(paths.ADMIN_KUBECONFIG, _LEASE, record["name"], seconds))
            changes.do("renew the certificates", lambda: renewal.renew(renewal.ends(due), record, settings.timeout))
    elif (last := outcome.load(outcome.RENEWAL)).error:
        outcome.save(outcome.RENEWAL, outcome.Outcome(last.succeeded))
