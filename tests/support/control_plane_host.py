"""A control plane's files in a temporary directory, written by the real kubeadm. No pod runs."""

import contextlib
import json
import os
import re
from pathlib import Path

from ansible_collections.baremetal.kube.plugins.module_utils import paths
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.kubeadm import (
    addons,
    applied,
    facts,
    last_good,
    manifests,
    quorum,
    static_pods,
)
from ansible_collections.baremetal.kube.plugins.module_utils.resources import control_plane as reconfigure
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes
from ansible_collections.baremetal.kube.plugins.module_utils.system.files import write_text
from ansible_collections.baremetal.kube.plugins.module_utils.system.state import ENROLMENT, State
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import control_plane
from ansible_collections.baremetal.kube.plugins.plugin_utils.render.kubeadm import INIT, Credentials
from labkit import programs
from support import nodes, probes

# A stand-in component does not start with this in its manifest, or in a file that it names.
CRASH = "no-such-flag"


class PowerCut(BaseException):
    pass


class ControlPlane:
    """`waits` has each component that was waited for, with the names among the manifests at that time."""

    def __init__(self, monkeypatch, root):
        self.root, self.manifests, self.patches = root, root / "manifests", root / "patches"
        self.state, self.waits, self.published, self.cuts = State(str(root)), [], [], False
        self.ended, self.started = [], 0
        self.patches.mkdir()
        kubeadm = root / "kubeadm"
        write_text(str(kubeadm), f'#!/bin/sh\nexec unshare --net {programs.kubernetes() / "kubeadm"} "$@"\n', 0o755)
        places = {"KUBEADM": kubeadm, "MANIFEST_DIR": self.manifests, "STATE_DIR": root, "KUBEADM_CONFIG": root / "k"}
        for name, path in {**places, "REPLACED_DIR": root / "replaced", "STATIC_POD_PATCHES": root / "ours"}.items():
            monkeypatch.setattr(paths, name, str(path))
        monkeypatch.setattr(last_good, "PATH", str(root / "last-good.json"))
        monkeypatch.setattr(facts, "State", lambda: self.state)
        monkeypatch.setattr(reconfigure, "exclusive", lambda check_mode: contextlib.nullcontext(self.state))
        monkeypatch.setattr(quorum, "require_spare", lambda *_, **__: None)
        monkeypatch.setattr(addons, "publish", lambda parts, *_: self.published.append(parts))
        monkeypatch.setattr(applied, "in_cluster", lambda timeout: self.uploaded)
        monkeypatch.setattr(static_pods, "running", lambda part, node: set())
        monkeypatch.setattr(static_pods, "is_healthy", lambda part, record: CRASH not in self.read(part))
        monkeypatch.setattr(static_pods, "await_healthy", self._await_healthy)
        monkeypatch.setattr(static_pods, "await_restart", self._await_healthy)
        monkeypatch.setattr(static_pods, "end", lambda part, node: self.ended.append(part))
        monkeypatch.setattr(static_pods, "started", lambda part, node: self.started)
        monkeypatch.setattr(reconfigure, "State", lambda: self.state)

    def _await_healthy(self, part, *_):
        self.waits.append((part, sorted(os.listdir(self.manifests))))
        if self.cuts:
            self.cuts = False
            raise PowerCut
        named = re.findall(rf"=({re.escape(str(self.root))}/\S+)", self.read(part))
        if any(CRASH in text for text in (self.read(part), *(Path(path).read_text() for path in named))):
            raise KubeError("It exits.")

    def read(self, part):
        return (self.manifests / f"{part}.yaml").read_text()

    def edit(self, part, old, new):
        assert old in self.read(part)
        (self.manifests / f"{part}.yaml").write_text(self.read(part).replace(old, new))

    def initialise(self, with_digests=True, **variables):
        """Leave what an init leaves. One by release 0.1.0 recorded no digests."""
        planned = probes.plan(control_plane=True, api_endpoint=probes.ENDPOINT, **variables)
        for part, text in manifests.render(
            self._documents(planned), manifests.COMPONENTS, planned.documents.patches.files
        ).items():
            write_text(manifests.path(part), text, 0o600)
        Changes(check_mode=False).put(planned.documents.stored(()))
        self.uploaded = applied.on_host()
        digests = {
            "manifests": manifests.digests(),
            "patches": planned.documents.patches.digests(),
        }
        self.state.set(ENROLMENT, planned.enrolled(**digests if with_digests else {}))

    def _documents(self, planned):
        return planned.documents.for_kubeadm(Credentials(nodes.TOKEN, None), INIT)

    def plan(self, flow="bootstrap", **variables):
        found = json.loads(json.dumps(facts.gather(control_plane.questions(nodes.settings(**variables)))))
        enrolment = probes.member(record=self.state.get(ENROLMENT))
        return probes.plan({"static_pods": found}, enrolment, control_plane=True, flow=flow, **variables)

    def findings(self, **variables):
        planned = self.plan(**variables)
        return [
            each.detail for each in control_plane.audit_findings(planned.node, planned.documents) if each.kind == "file"
        ]

    def converge(self, check_mode=False, **variables):
        planned, changes = self.plan(**variables), Changes(check_mode)
        assert planned.problems == []
        reconfigure.ControlPlane().converge(planned.desired().control_plane(), changes)
        return changes
