"""Works out, once for all hosts, whether a cluster exists and who speaks for it."""

from __future__ import annotations

import os
from typing import Any

from ..module_utils.errors import KubeError
from ..plugin_utils import api_context, sealing
from ..plugin_utils.action import ControllerAction, Result
from ..plugin_utils.documents.values import plain
from ..plugin_utils.plan import machine
from ..plugin_utils.plan.cluster import CONTROL_PLANES, rivals, survey


class ActionModule(ControllerAction):
    def act(self) -> Result:
        in_play = plain(self.variables["ansible_play_batch"])
        enrolments = {host: self.probe_of(host)["enrolment"] for host in in_play}
        for outsider in self.registered("_kube_outsiders").get("results", []):
            if outsider.get("found"):
                enrolments[plain(outsider["item"])] = sealing.unseal(outsider["found"])["enrolment"]

        live: dict[str, Any] | None = None
        problems, control_planes = [], plain(self.variables["groups"].get(CONTROL_PLANES, []))
        # A machine that is not the host says nothing about this cluster.
        for host in (host for host in control_planes if host in enrolments):
            if problem := machine.mistaken(self.claim_of(host), enrolments[host], {}):
                del enrolments[host]
                if host not in in_play:
                    self.warn(f"{host} counts as out of reach. {problem}")
        if self.settings.api_kubeconfig:
            try:
                live = api_context.administered(self.settings, control_planes, enrolments)
            except KubeError as error:
                problems.append(self.redact(f"kube_api_kubeconfig: {error}"))
        cluster = survey(control_planes, in_play, enrolments, live)
        # Before `kubeadm init` there may be no such file yet. If there is, it speaks of a cluster.
        is_expected = cluster.init_host and not os.path.exists(self.settings.api_kubeconfig or "")
        problems = [*rivals(control_planes, enrolments), *([] if is_expected or cluster.is_down else problems)]
        return {"changed": False, "cluster": cluster.as_result(), "problems": problems}
