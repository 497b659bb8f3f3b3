"""Works out, once for all hosts, whether a cluster exists and who speaks for it."""

from __future__ import annotations

import os
from typing import Any

from ..module_utils.api import kubeconfig
from ..module_utils.cluster import describe
from ..module_utils.errors import KubeError
from ..plugin_utils import sealing
from ..plugin_utils.action import ControllerAction, Result
from ..plugin_utils.documents.values import plain
from ..plugin_utils.plan.cluster import CONTROL_PLANES, survey


class ActionModule(ControllerAction):
    def act(self) -> Result:
        in_play = plain(self.variables["ansible_play_batch"])
        enrolments = {host: self.probe_of(host)["enrolment"] for host in in_play}
        for outsider in self.registered("_kube_outsiders").get("results", []):
            if outsider.get("found"):
                enrolments[plain(outsider["item"])] = sealing.unseal(outsider["found"])["enrolment"]

        live: dict[str, Any] | None = None
        problems = []
        if self.settings.api_kubeconfig:
            try:
                live = describe.administered(kubeconfig.load(self.settings.api_kubeconfig))
            except KubeError as error:
                problems.append(self.redact(f"kube_api_kubeconfig: {error}"))
        cluster = survey(plain(self.variables["groups"].get(CONTROL_PLANES, [])), in_play, enrolments, live)
        # Before `kubeadm init` there may be no such file yet. If there is, it speaks of a cluster.
        is_expected = cluster.init_host and not os.path.exists(self.settings.api_kubeconfig or "")
        return {"changed": False, "cluster": cluster.as_result(), "problems": [] if is_expected else problems}
