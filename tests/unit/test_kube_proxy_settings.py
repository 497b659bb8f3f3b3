"""When kube-proxy gets new settings. The runtime is a stand-in, which injects the ages of the API server."""

import functools
import time
from unittest import mock

from ansible_collections.baremetal.kube.plugins.module_utils.kubeadm import addons
from support.tables import rows

# Whether the cluster has the settings already, and the API server's age in seconds at each look.
MOMENTS = {
    "it has run for long": (False, [9000]),
    "it has just restarted": (False, [5, 80, 130, 136]),
    "it ends meanwhile": (False, [130, None, 1, 136]),
    "another control plane was first": (True, []),
}


@rows(("is_published", "ages"), MOMENTS)
def test_they_wait_until_the_kubelets_watch_again(monkeypatch, is_published, ages):
    coming, events = iter(ages), []

    def started(*_):
        events.append(age := next(coming))
        return 0 if age is None else time.time() - age

    monkeypatch.setattr(addons.static_pods, "started", started)
    monkeypatch.setattr(addons, "Deadline", functools.partial(addons.Deadline, sleep=lambda _: None))
    monkeypatch.setattr(addons.command, "kubeadm", lambda words, _: events.append(words[-1]))
    monkeypatch.setattr(addons, "kube_proxy", mock.Mock(mark_of=lambda *_: "new" if is_published else "old"))
    for name in ("applied", "PatientClient"):
        monkeypatch.setattr(addons, name, mock.Mock())

    addons.publish(["kube-proxy"], {"kube-proxy": "new"}, [], "cp1", 1)

    assert events == ["kubeadm", *ages, *([] if is_published else ["kube-proxy"])]
