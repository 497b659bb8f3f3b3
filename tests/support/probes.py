"""What hosts and clusters would report, and the plan that is made of it. Nothing here is contacted."""

import json
from typing import NamedTuple

from ansible_collections.baremetal.kube.plugins.module_utils import paths
from ansible_collections.baremetal.kube.plugins.module_utils.findings import Findings
from ansible_collections.baremetal.kube.plugins.module_utils.model.observed import Observed
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import membership
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import node as planning
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan.cluster import CONTROL_PLANES, WORKERS, Cluster
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan.desired import Desired
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan.machine import Claim
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan.resolve import Resolved, resolve
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan.run import Run
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan.summary import summarise
from ansible_collections.baremetal.kube.plugins.plugin_utils.render.kubeadm_documents import KubeadmDocuments
from support import containerd_facts, control_plane_facts, host_facts, nodes

ROLES = ("host", "binaries", "containerd", "kubelet", "kubeadm", "cni")
ENDPOINT = "api.test:6443"


address, MIB = host_facts.address, host_facts.MIB


def host(**facts):
    """A blank host that is fit to be a node."""
    return (
        host_facts.fit()
        | containerd_facts.blank()
        | control_plane_facts.blank()
        | {"kubelet_files": {}, "permissions": {}}
        | facts
    )


def blank(**found):
    return {
        "record": None,
        "rebuild": None,
        "machine_id": "id-n1",
        "hostname": "n1",
        "last_host": None,
        "lost_its_state": False,
        "installed": {"kubeadm": None, "containerd": None},
        "guard": None,
        "traces": [],
        "etcd_data": False,
        "ca_hashes": [],
        "stored_configuration": "",
        **found,
    }


def node(**fields):
    return {
        "machine_id": "id-n1",
        "version": "1.34.3",
        "control_plane": False,
        "ips": ["10.0.0.5"],
        "pod_cidrs": [],
        "ready": True,
        "unschedulable": False,
        "cordon": None,
        "maintenance": None,
        "follows_routes": True,
        **fields,
    }


def record(action="join", phase="done", version="1.34.3", **fields):
    place = {"name": "n1", "address": "10.0.0.5", "port": 6443, "parts": {}}
    return {"action": action, "phase": phase, "version": version, **place, **fields}


def member(action="join", version="1.34.3", **found):
    joined = {"record": record(action, version=version), "traces": [paths.KUBELET_KUBECONFIG], "name": "n1"}
    return blank(**{**joined, "ca_hashes": [nodes.CA_HASH], "node": node(version=version), **found})


def live(version="1.34.3", configuration=None, **fields):
    document = {
        "kind": "ClusterConfiguration",
        "controlPlaneEndpoint": ENDPOINT,
        "networking": {"podSubnet": "10.244.0.0/16", "serviceSubnet": "10.96.0.0/16", "dnsDomain": "cluster.local"},
        "etcd": {"local": {"dataDir": "/var/lib/etcd"}},
        **(configuration or {}),
    }
    return {
        "server": f"https://{ENDPOINT}",
        "version": f"v{version}",
        "configuration": json.dumps(document),
        "ca_hashes": [nodes.CA_HASH],
        "nodes": {},
        **fields,
    }


def cluster(version="1.34.3", configuration=None, **fields):
    """A healthy cluster whose control plane is cp1."""
    return Cluster(
        exists=True,
        api_host="cp1",
        live=live(version, configuration, **fields),
        parts={"cluster": "0"},
        ca_hashes=fields.get("ca_hashes", [nodes.CA_HASH]),
    )


def new_cluster():
    return Cluster(init_host="n1", api_host="n1")


class Planned(NamedTuple):
    node: Resolved
    documents: KubeadmDocuments
    problems: list[str]

    def summary(self, flow="bootstrap"):
        return summarise(self.node, self.documents, flow)

    def desired(self, flow="bootstrap", **options):
        summary = self.summary(flow)
        return Desired(self.node, self.documents, summary, flow, None, summary.cni.pod_cidrs, **options)

    def enrolled(self, **more):
        """The record that this plan leaves on its host."""
        return {**membership.record(self.node, self.documents), "phase": "done", **more}


def plan(facts=None, enrolment=None, within=None, control_plane=False, flow="bootstrap", size=3, **variables):
    """Resolve and check the host n1, by default a blank worker beside a healthy cluster."""
    findings, groups = Findings(), [CONTROL_PLANES if control_plane else WORKERS]
    probe = Observed(host(**facts or {}), enrolment or blank())
    resolved = resolve("n1", groups, nodes.settings(**variables), probe, within or cluster(), findings)
    documents = KubeadmDocuments(resolved.spec, findings)
    for problem in membership.stranger_problems(resolved, Claim("n1", resolved.spec.settings.node_name, ["n1", "cp1"])):
        findings.problem(problem)
    planning.check(resolved, documents, Run(ROLES, ["n1", "cp1"], range(size), flow), findings)
    return Planned(resolved, documents, findings.problems)


def first(**options):
    """Plan the control plane that makes a new cluster."""
    return plan(within=new_cluster(), control_plane=True, **{"version": "1.34.3", **options})
