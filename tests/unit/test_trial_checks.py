"""Which network a runtime handler is tried on."""

from ansible_collections.baremetal.kube.plugins.module_utils.trial import checks


def test_a_handler_that_passed_without_the_pod_network_passes_the_gate(monkeypatch):
    def in_pod(host_network, handler, *_):
        """As with a CNI that serves only the pods that the API server knows."""
        if host_network:
            return {checks.CONTAINER: None}
        return {checks.CONTAINER if handler else checks.ADDRESS: "it does not start"}

    monkeypatch.setattr(checks, "_in_pod", in_pod)
    monkeypatch.setattr(checks, "_paths", lambda _: [])
    setting = checks.Setting([], "cluster.local", "", ["crun"], [])
    passed = [name for name, failure in checks.run(setting).items() if not failure]
    assert checks.run(setting, passed) == {"container": None, "container/crun": None}
