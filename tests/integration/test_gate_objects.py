"""What the cluster's gates read from a real API server."""

from ansible_collections.baremetal.kube.plugins.module_utils.rollout import conditions
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes
from support.tables import rows


def read(apiserver, *subject):
    asked = conditions.Reading(str(apiserver.admin_kubeconfig), [conditions.Subject(*subject)])
    return conditions.read(asked, Changes(check_mode=True))[0]


def test_a_gate_reads_one_object_or_all_of_a_kind(apiserver):
    assert read(apiserver, "v1", "Namespace", None, "default").found["status"]["phase"] == "Active"
    for namespace, expected in ((None, True), ("kube-system", True), ("default", False)):
        items = read(apiserver, "coordination.k8s.io/v1", "Lease", namespace, None).found["items"]
        assert any(item["metadata"]["name"].startswith("apiserver-") for item in items) == expected


UNSEEN = {
    "it may come": (("v1", "ConfigMap", "default", "absent"), "it does not exist", False),
    "no namespace": (("v1", "ConfigMap", None, "absent"), "it needs a namespace", True),
    "no such kind": (("ceph.example/v1", "Cluster", "a", "b"), "has no kind Cluster in ceph.example/v1", True),
}


@rows(("subject", "obstacle", "is_mistake"), UNSEEN)
def test_a_gate_tells_a_mistake_from_an_object_that_is_yet_to_come(apiserver, subject, obstacle, is_mistake):
    seen = read(apiserver, *subject)
    assert (seen.found, obstacle in seen.obstacle, seen.is_mistake) == (None, True, is_mistake)
