"""A control plane that plain kubeadm made, with a manifest edited by hand and a certificate about to end."""

import json
from datetime import date, timedelta

import pytest
from labkit.traffic import eventually, kubectl
from support.site import Site

MANIFEST = "/etc/kubernetes/manifests/kube-scheduler.yaml"
PATCHES = "/etc/kubeadm-patches"
SERVED_END = "openssl s_client -connect 127.0.0.1:6443 < /dev/null | openssl x509 -noout -enddate -dateopt iso_8601"
SHORT_LIVED = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\ncertificateValidityPeriod: 72h\n"


def served_end(site):
    return date.fromisoformat(site.sh("cp1", SERVED_END).partition("=")[2][:10])


@pytest.mark.extended
def test_its_edits_must_become_patches_and_its_own_kubeadm_renews_its_certificates(lab):
    site = Site(lab, control_planes=1, workers=0)
    site.install_like_packages("cp1")
    site.plain_kubeadm_init("cp1", pods="198.18.0.0/16", services="198.19.0.0/16")
    ipam = {"type": "host-local", "subnet": "198.18.0.0/24"}
    network = {"cniVersion": "1.0.0", "name": "own", "plugins": [{"type": "bridge", "isGateway": True, "ipam": ipam}]}
    site.write("cp1", "/etc/cni/net.d/10-own.conflist", json.dumps(network))
    site.write("cp1", "/root/short.yaml", f"{SHORT_LIVED}kubernetesVersion: v1.34.3\n")
    site.sh("cp1", "kubeadm certs renew apiserver --config=/root/short.yaml")
    site.sh("cp1", f"sed 's/^    - kube-scheduler$/&\\n    - --v=1/' {MANIFEST} > /root/m; mv /root/m {MANIFEST}")
    kubectl("wait", "--for=condition=Ready", "node/cp1", "--timeout=60s")
    unset = ("kube_registries", "kube_containerd_patches", "kube_pod_subnets", "kube_service_subnets", "kube_version")
    site.set("all", **dict.fromkeys(unset))
    site.play("audit", kube_adoption_path=str(lab.inventory_dir / "host_vars"))

    assert f"kube_adopt: {MANIFEST} differs from what kubeadm writes in --v," in site.refuse("bootstrap")
    operation = {"op": "add", "path": "/spec/containers/0/command/-", "value": "--v=1"}
    site.write("cp1", f"{PATCHES}/kube-scheduler+json.json", json.dumps([operation]))
    patches = [{"kind": "InitConfiguration", "patches": {"directory": PATCHES}}]
    site.set("all", **dict.fromkeys(unset), kube_node_kubeadm_patches=patches)
    assert site.play("bootstrap").restarts == set()

    def serves_the_short_lived():
        assert served_end(site) <= date.today() + timedelta(days=4)

    eventually(serves_the_short_lived)
    assert ("cp1", "renew the control plane's certificates") in site.predicted("upgrade").actions
    assert served_end(site) > date.today() + timedelta(days=360)
    assert site.sh("cp1", "ls /usr/local/bin") == ""
    assert site.play("upgrade").changed == set()
