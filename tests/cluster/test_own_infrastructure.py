"""A control plane with the operator's own etcd and load balancer, IPv6 first. The tests build on each other."""

import pytest
from labkit.traffic import eventually, get, kubectl
from support.external_etcd import start_etcd
from support.site import Site

pytestmark = pytest.mark.extended


@pytest.fixture(scope="module")
def site(lab):
    site = Site(lab, control_planes=1, workers=1)
    site.hide("w1")
    backend = f"{lab.address('cp1')}:6443"
    site.sh("w1", f"systemd-run systemd-socket-activate --listen=8443 /lib/systemd/systemd-socket-proxyd {backend}")
    site.set(
        "all",
        kube_etcd_external=start_etcd(site, "w1"),
        kube_api_endpoint=f"{lab.address('w1')}:8443",
        kube_kubeadm_patches="{{ lab_kubeadm_patches[1:] + more | default([]) }}",
        kube_service_subnets="2001:db8:200::/112, 198.19.0.0/16",
        kube_proxy_mode="iptables",
        kube_cni="external",
        # The lab has an older etcd than kubeadm asks for.
        kube_kubeadm_ignore_preflight_errors="ExternalEtcdVersion",
    )
    return site


def test_the_cluster_comes_up_on_them(site):
    site.play("bootstrap")
    assert f"https://{site.lab.address('w1')}:8443" in site.lab.kubeconfig.read_text()
    addresses = [item["address"] for item in get("node", "cp1")["status"]["addresses"] if item["type"] == "InternalIP"]
    assert addresses == [site.lab.address("cp1", 6), site.lab.address("cp1", 4)]
    assert "etcd.yaml" not in site.sh("cp1", "ls /etc/kubernetes/manifests")
    assert site.sh("w1", "grep -rl /registry/minions/cp1 /var/lib/own-etcd")
    service = "import socket; socket.create_connection(('2001:db8:200::1', 443), 1)"
    eventually(lambda: site.sh("cp1", "ip6tables-save | grep KUBE-SVC"))
    eventually(lambda: site.lab.exec("cp1", "python3", "-c", service))


def test_a_change_reaches_the_running_api_server_and_kube_proxy(site):
    changes = {
        "kube_runtime_config": {"coordination.k8s.io/v1beta1": True},
        "more": [{"kind": "KubeProxyConfiguration", "metricsBindAddress": "127.0.0.1:10999"}],
    }
    assert site.predicted("bootstrap", **changes).restarts == {("cp1", "kube-apiserver")}
    assert "--runtime-config=coordination.k8s.io/v1beta1=true" in site.sh("cp1", "pgrep -af ^kube-apiserver")
    eventually(lambda: site.sh("cp1", "ss -ltnp | grep ':10999 .*kube-proxy'"))
    # Sooner, it is luck whether the kubelet has seen the new settings.
    server, proxy = (int(site.sh("cp1", f"ps -o etimes= -C {name}")) for name in ("kube-apiserver", "kube-proxy"))
    assert server - proxy > 120
    assert site.play("bootstrap", **changes).changed == set()


def test_a_backup_has_all_but_their_etcd_and_brings_a_wiped_control_plane_back(site, tmp_path):
    path = str(tmp_path / "backup")
    assert "external" in site.play("backup", kube_backup_path=path).text
    kubectl("create", "configmap", "after-the-backup")
    site.lab.wipe("cp1")
    site.hide("w1")

    run = site.predicted("restore", kube_restore_path=path, kube_restore_confirm=True)

    assert "etcd is external, so the restore leaves the cluster's objects as they are there" in run.text
    kubectl("get", "configmap", "after-the-backup")
    site.assert_converged()
