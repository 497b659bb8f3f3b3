"""Draws the token and the certificate key that this run's joins share, and orders the joins."""

from __future__ import annotations

import secrets

from ..module_utils.findings import Findings
from ..plugin_utils.action import ControllerAction, Result
from ..plugin_utils.plan import joins
from ..plugin_utils.render.kubeadm_documents import new_token
from ..plugin_utils.settings.read import read

_TIMEOUTS = ("kube_download_timeout", "kube_control_plane_timeout", "kube_join_timeout")


class ActionModule(ControllerAction):
    def act(self) -> Result:
        nodes = self.planned_nodes()
        seconds = {host: self._longest_join(host) for host, node in nodes.items() if not node["is_member"]}
        turns = joins.turns(nodes, seconds, int(self.variables["ansible_forks"]))
        return {
            "changed": False,
            "token": new_token(),
            "certificate_key": secrets.token_hex(32),
            "turns": [vars(turn) for turn in turns],
        }

    def _longest_join(self, host: str) -> int:
        """A host's own variables lack those of the play, which this task's settings have."""
        own = read(_TIMEOUTS, self.variables["hostvars"][host].get, Findings())
        return max(joins.longest(own), joins.longest(self.settings))
