"""The gate on a control plane's pods. The runtime is a stand-in, which injects the moments of a replacement."""

import time
from types import SimpleNamespace

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.rollout import components
from support.tables import rows

# The pods, the age in seconds of the newest container and of the kubelet, and what is still awaited.
MOMENTS = {
    "the old pod still answers": ({"old"}, 100, 1, "has not started a new pod"),
    "the new container meets the old one's port": ({"old", "new"}, 0, 2, "has not ended the old pod"),
    "it pauses after that crash": ({"new"}, None, 100, "it does not run"),
    "the new pod runs alone": ({"new"}, 0, 5, None),
    "this kubelet keeps the old pod": ({"old"}, 200, 100, None),
}


@rows(("pods", "age", "kubelet_age", "awaited"), MOMENTS)
def test_an_answer_counts_only_once_the_new_kubelet_has_had_its_way(monkeypatch, pods, age, kubelet_age, awaited):
    now, asked = time.time(), []
    monkeypatch.setattr(components.manifests, "live", lambda: {"kube-apiserver": ""})
    monkeypatch.setattr(components.running, "api_server", lambda: {"address": "192.0.2.1", "port": 6443})
    monkeypatch.setattr(components.systemd, "show", lambda _: SimpleNamespace(started=now - kubelet_age))
    monkeypatch.setattr(components.static_pods, "running", lambda *_: pods)
    monkeypatch.setattr(components.static_pods, "started", lambda *_: 0 if age is None else now - age)
    monkeypatch.setattr(components.static_pods, "why_down", lambda *_: "its log")
    monkeypatch.setattr(components, "require_healthy", asked.append)
    if awaited:
        with pytest.raises(KubeError, match=f"(?s)kube-apiserver is not healthy: its log.*{awaited}"):
            components.await_replaced("cp1", 0)
    else:
        components.await_replaced("cp1", 0)
    assert asked == ([] if awaited else ["https://192.0.2.1:6443/readyz"])
