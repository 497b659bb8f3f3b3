"""The etcd that kubeadm makes, here with its HTTP on a port of its own. The tests build on each other, in order."""

import json

import pytest
from support.site import Site

pytestmark = pytest.mark.extended

PKI = "/etc/kubernetes/pki/etcd"
HTTP_APART = {"etcd": {"local": {"extraArgs": {"listen-client-http-urls": "https://127.0.0.1:2382"}}}}


def with_patch(site, **more):
    patch = {"kind": "ClusterConfiguration", **HTTP_APART, **more}
    site.set("all", kube_kubeadm_patches="{{ lab_kubeadm_patches + [patch] }}", patch=patch)


@pytest.fixture(scope="module")
def site(lab):
    site = Site(lab, control_planes=1, workers=0)
    with_patch(site)
    site.play("bootstrap")
    site.install_etcd_tool("cp1", "etcdutl")
    return site


def run(site, module, **options):
    path = site.lab.state_dir / "task.json"
    path.write_text(json.dumps([{"hosts": "cp1", "gather_facts": False, "tasks": [{module: options}]}]))
    return site.play(path)


def test_a_snapshot_restores(site):
    ((_, path),) = run(site, "baremetal.kube.etcd_snapshot", name="test").paths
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
