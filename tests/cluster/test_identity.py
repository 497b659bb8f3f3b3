"""Kubelets with issued certificates, approved serving certificates, and Cilium. The tests build on each other."""

import base64
import json
import ssl
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from labkit import traffic
from labkit.traffic import eventually, get, kubectl
from support.site import Site, assert_no_secret

pytestmark = pytest.mark.extended

CRD = Path(__file__).parents[3] / "shared/data/ciliumnodes-newest.yaml"
DISK, TMPFS = "/var/lib/kubelet/credentials", "/run/baremetal-kube/credentials"
CLUSTER = {
    "kube_kubelet_identity": "issued",
    "kube_kubelet_profile": "hardened",
    "kube_kubelet_serving_csr": True,
    "kube_kubeadm_patches": "{{ lab_kubeadm_patches + [verify_kubelets] }}",
    "verify_kubelets": {
        "kind": "ClusterConfiguration",
        "apiServer": {"extraArgs": {"kubelet-certificate-authority": "/etc/kubernetes/pki/ca.crt"}},
    },
}


@pytest.fixture(scope="module")
def site(lab):
    site = Site(lab, control_planes=1, workers=2)
    site.set("all", **CLUSTER)
    site.set("w2", kube_kubelet_credentials_tmpfs=True)
    return site


def describe(site, host, path):
    return site.sh(host, f"openssl x509 -noout -text -in {path}")


def test_an_issued_worker_is_ready_and_the_api_server_trusts_every_kubelet(site):
    check, run = site.play("bootstrap", "--check"), site.play("bootstrap", "-vvv")
    check.assert_predicts(run)
    assert_no_secret(run.output)
    assert [action for _, action in run.actions if "kubeadm join" in action or "token" in action] == []
    assert ("cp1", "approve the serving certificate of cp1") in run.actions
    pod = traffic.pod("talker", "w1")
    pod["spec"]["containers"][0]["command"] = ["sh", "-c", "echo hello; sleep 1000"]
    eventually(lambda: traffic.apply(pod))
    traffic.addresses("talker")
    assert kubectl("logs", "talker").stdout == "hello\n"
    assert kubectl("logs", "--namespace=kube-system", "--tail=1", "etcd-cp1").stdout
    assert site.play("bootstrap").changed == set()


def test_the_credentials_are_as_specified_and_no_ca_key_is_on_the_worker(site):
    serving = describe(site, "w1", f"{DISK}/serving.crt")
    for expected in ("ED25519", "CN = system:node:w1", "DNS:w1", "IP Address:192.0.2.21", "Server Authentication"):
        assert expected in serving
    config = json.loads(site.sh("w1", "cat /etc/kubernetes/kubelet.conf"))
    assert {config["current-context"], config["clusters"][0]["name"], config["users"][0]["name"]} == {"default"}
    pem = base64.b64decode(config["users"][0]["user"]["client-certificate-data"]).decode()
    client = site.sh("w1", "openssl x509 -noout -text", input=pem)
    for expected in ("ED25519", "O = system:nodes, CN = system:node:w1", "Client Authentication"):
        assert expected in client
    assert set(site.sh("w1", f"stat --format=%a {DISK}/*").split()) == {"600"}
    keys = site.sh(
        "w1", "grep -rl 'PRIVATE KEY' /etc/kubernetes /var/lib/kubelet /var/lib/baremetal-kube /root || true"
    )
    assert keys.split() == [f"{DISK}/serving.key"]
    environment = site.sh("w1", "cat /proc/$(systemctl show -P MainPID kubelet)/environ")
    assert [entry.partition("=")[0] for entry in environment.split("\0") if entry] == ["PATH"]
    assert json.loads(site.sh("w1", "cat /var/lib/kubelet/config.yaml"))["clusterDNS"] == ["198.19.0.10"]


@pytest.mark.parametrize("host", ["cp1", "w1"])
def test_a_hardened_kubelet_refuses_old_tls_and_anonymous_requests(site, host):
    context = ssl.create_default_context(cadata=site.sh("cp1", "cat /etc/kubernetes/pki/ca.crt"))
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    url = f"https://{site.lab.address(host)}:10250/pods"
    with pytest.raises(urllib.error.HTTPError, match="401"):
        urllib.request.urlopen(url, context=context, timeout=5)
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    with pytest.raises(urllib.error.URLError, match="PROTOCOL_VERSION"):
        urllib.request.urlopen(url, context=context, timeout=5)


def test_an_expired_certificate_and_an_emptied_tmpfs_are_healed_with_a_ca_on_the_controller(site, tmp_path):
    for name in ("ca.crt", "ca.key"):
        (tmp_path / name).write_text(site.sh("cp1", f"cat /etc/kubernetes/pki/{name}"))
    config = json.loads(site.sh("w1", "cat /etc/kubernetes/kubelet.conf"))
    user = config["users"][0]["user"]
    (tmp_path / "client.key").write_bytes(base64.b64decode(user["client-key-data"]))
    request = "openssl req -new -key client.key -subj /O=system:nodes/CN=system:node:w1"
    expired = site.lab.run("sh", "-c", f"{request} | openssl x509 -req -CA ca.crt -CAkey ca.key -days -1", cwd=tmp_path)
    user["client-certificate-data"] = base64.b64encode(expired.stdout.encode()).decode()
    site.write("w1", f"{DISK}/kubeconfig", json.dumps(config), "600")
    site.lab.reboot("w2")
    assert site.sh("w2", "systemctl is-active kubelet", check=False).strip() == "inactive"

    key = (tmp_path / "ca.key").read_text()
    site.set("all", **CLUSTER, kube_signing_ca_cert=str(tmp_path / "ca.crt"), kube_signing_ca_key=key)
    run = site.play("join", "-vvv")
    reasons = {host: action for host, action in run.actions if action.startswith("install new")}
    assert "the client certificate expired on" in reasons["w1"]
    assert "a certificate or its key is missing" in reasons["w2"]
    assert_no_secret(run.output, key.splitlines()[2])
    assert "DNS:w2" in describe(site, "w2", f"{TMPFS}/serving.crt")
    assert site.sh("w2", f"ls {DISK}", check=False) == ""
    assert kubectl("logs", "talker").stdout == "hello\n"


def test_a_changed_address_is_healed_and_a_foreign_request_is_left_unapproved(site):
    request = "openssl req -new -newkey ed25519 -nodes -keyout /dev/null -subj /O=system:nodes/CN=system:node:cp1"
    pem = site.sh("cp1", f"{request} -addext subjectAltName=DNS:cp1,DNS:bank.example")
    spec = {
        "request": base64.b64encode(pem.encode()).decode(),
        "signerName": "kubernetes.io/kubelet-serving",
        "usages": ["digital signature", "server auth"],
    }
    foreign = {"apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest", "spec": spec}
    create = "kubectl --kubeconfig=/etc/kubernetes/kubelet.conf create --validate=false --filename=-"
    site.sh("cp1", create, input=json.dumps({**foreign, "metadata": {"name": "foreign"}}))
    site.sh("w1", "ip address add 192.0.2.121/24 dev eth0")
    site.set("w1", kube_node_ips="192.0.2.121")

    run = site.play("bootstrap")

    assert "request foreign was left unapproved: it names DNS:bank.example" in run.text
    assert get("csr", "foreign")["status"] == {}
    assert "IP Address:192.0.2.121" in describe(site, "w1", f"{DISK}/serving.crt")
    assert "via 192.0.2.121" in site.sh("cp1", "ip route")
    assert kubectl("logs", "talker").stdout == "hello\n"


def test_the_cilium_role_removes_the_bridge_network_and_registers_once_the_crd_is_there(site):
    playbook = site.roles("cilium_node")
    run = site.predicted(playbook, kube_cni="cilium")
    assert "Cilium's Helm chart is not installed yet" in run.text
    assert site.sh("w1", "ls /etc/cni/net.d /etc/baremetal-kube | grep -v '^/' ; ip route show proto 107").split() == []
    assert "Pods are still on the bridge cni0" in run.text
    # containerd takes no pod's network down without some CNI configuration. This one stands for Cilium's.
    successor = {"type": "ptp", "ipam": {"type": "host-local", "subnet": "198.18.200.0/24"}}
    site.write(
        "w1",
        "/etc/cni/net.d/05-next.conflist",
        json.dumps({"cniVersion": "1.0.0", "name": "next", "plugins": [successor]}),
    )
    kubectl("delete", "pods", "--all-namespaces", "--field-selector=spec.nodeName=w1", "--wait=false")
    eventually(lambda: site.sh("w1", 'test -z "$(ip link show master cni0)"'))
    assert ("w1", "remove the bridge cni0") in site.predicted(playbook, kube_cni="cilium").actions
    assert "cni0" not in site.sh("w1", "ip address; ip route")
    if not CRD.exists():
        pytest.skip("The CiliumNode CRD is not in ../shared/data.")
    kubectl("create", f"--filename={CRD}")
    kubectl("wait", "--for=condition=Established", "crd/ciliumnodes.cilium.io")
    site.predicted(playbook, kube_cni="cilium", kube_cilium_node={"ipam_mode": "kubernetes"})
    assert get("ciliumnode", "w1")["spec"]["ipam"]["podCIDRs"] == get("node", "w1")["spec"]["podCIDRs"]
    assert site.play(playbook, kube_cni="cilium", kube_cilium_node={"ipam_mode": "kubernetes"}).changed == set()
