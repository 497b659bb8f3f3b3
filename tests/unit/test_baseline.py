"""What counts as working before a turn. The trials are stand-ins, which inject the failures."""

from ansible_collections.baremetal.kube.plugins.module_utils.rollout import baseline
from support.tables import rows

ALL = {"container": None, "address": None, "peers/4": None, "dns": None}
TRIALS = {
    "a path fails once": ([{**ALL, "dns": "no"}, {"dns": None}], set(ALL), []),
    "the first pod is stopped as it starts": ([{"container": None, "address": "no"}, ALL], set(ALL), []),
    "a pass stays a pass": ([{"container": None, "address": "no"}, *[{**ALL, "container": "no"}] * 2], set(ALL), []),
    "a path never works": ([{**ALL, "dns": "no"}, {"dns": "no"}, {"dns": "no"}], set(ALL) - {"dns"}, []),
    "no container starts": ([{"container": "no", "address": "no"}] * 3, set(), ["containerd"]),
}


@rows(("trials", "passed", "broken"), TRIALS)
def test_a_check_counts_as_failing_only_if_it_keeps_failing(monkeypatch, tmp_path, trials, passed, broken):
    coming = iter(trials)
    monkeypatch.setattr(baseline.checks, "run", lambda *_: dict(next(coming)))
    monkeypatch.setattr(baseline.cri, "live_config", dict)
    monkeypatch.setattr(baseline, "require_alive", dict)
    monkeypatch.setattr(baseline.paths, "KUBELET_KUBECONFIG", str(tmp_path / "none"))
    found = baseline.take("n1", None)
    assert (set(found["passed"]), found["broken"]) == (passed, broken)
