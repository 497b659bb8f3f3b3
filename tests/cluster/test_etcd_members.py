"""The etcd that kubeadm makes, here with its HTTP on a port of its own."""

import base64
import json

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils import transport
from ansible_collections.baremetal.kube.plugins.module_utils.kubeadm import snapshot
from ansible_collections.baremetal.kube.plugins.module_utils.model import codec
from ansible_collections.baremetal.kube.plugins.module_utils.runner import Call
from ansible_collections.baremetal.kube.plugins.plugin_utils import payload
from support.site import Site

pytestmark = [pytest.mark.extended, pytest.mark.shares_cluster]

PKI = "/etc/kubernetes/pki/etcd"
HTTP_APART = {"etcd": {"local": {"extraArgs": {"listen-client-http-urls": "https://127.0.0.1:2382"}}}}


def with_patch(site, **more):
    patch = {"kind": "ClusterConfiguration", **HTTP_APART, **more}
    site.set("all", kube_kubeadm_patches="{{ lab_kubeadm_patches + [patch] }}", patch=patch)


def with_http_apart(clusters):
    site = Site(clusters.lab, control_planes=1, workers=0)
    with_patch(site)
    site.play("bootstrap")
    site.install_etcd_tool("cp1", "etcdutl")


@pytest.fixture
def site(clusters):
    return clusters.get(with_http_apart)


def run_step(site, step, request):
    """Run one step of the collection on cp1, with no plan. Return its reply."""
    key, path = "00" * 32, site.lab.state_dir / "step.json"
    call = codec.encode(Call(codec.name_of(step), request, False, key))
    task = {"baremetal.kube.node": {"code": payload.build(), "call": base64.b64encode(call).decode()}}
    path.write_text(json.dumps([{"hosts": "cp1", "gather_facts": False, "tasks": [task]}]))
    return transport.unseal(site.play(path).records[0]["result"]["reply"], key)


def test_a_snapshot_restores(site):
    (path,) = run_step(site, snapshot.take, "test").records[0].paths
    site.sh("cp1", f"etcdutl snapshot restore {path} --data-dir=/var/tmp/restored")
    assert site.sh("cp1", "grep -rl /registry/minions/cp1 /var/tmp/restored")


def test_a_control_plane_changes_only_while_its_etcd_can_be_asked(site):
    with_patch(site, scheduler={"extraArgs": {"v": 1}})
    site.sh("cp1", f"mv {PKI}/healthcheck-client.key /root")
    errors = site.fail("bootstrap").errors
    site.sh("cp1", f"mv /root/healthcheck-client.key {PKI}")
    assert "Cannot tell whether etcd keeps its quorum without cp1" in errors
    assert "--v=1" not in site.sh("cp1", "cat /etc/kubernetes/manifests/kube-scheduler.yaml")
    assert site.play("bootstrap").restarts == {("cp1", "kube-scheduler")}
