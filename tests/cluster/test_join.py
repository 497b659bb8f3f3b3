"""Workers join a cluster that plain kubeadm made, with no SSH to it."""

import re
import ssl
import urllib.error
import urllib.request

import pytest
from labkit import traffic
from labkit.traffic import eventually, get, kubectl
from support import pki
from support.site import Site, assert_no_secret

CONTAINERD = {"w1": "2.1.9", "w2": "1.7.24", "w3": "1.6.20"}
LABELLED = {"kube_node_labels": {"rack": "r1", "node-role.kubernetes.io/edge": ""}, "kube_node_taints": "a:NoSchedule"}
PASSWORD = "c0rrect h0rse"
# bcrypt of the password, for docker-registry's htpasswd file.
PASSWORD_HASH = "$2b$04$tSAgBZyX2yfTor16rSkjTuspcphedCJhPT8.vEjyuB6.8FmDLgpnO"


def plain(clusters):
    lab = clusters.lab
    site = Site(lab, control_planes=1, workers=3)
    site.install_like_packages("cp1")
    printed = site.plain_kubeadm_init(
        "cp1", pods="2001:db8:100::/56,198.18.0.0/16", services="2001:db8:200::/112,198.19.0.0/16"
    )
    site.hide("cp1")
    token, ca_hash = re.search(r"--token (\S+)[\s\S]+?(sha256:\w+)", printed).groups()
    credentials = {
        "kube_api_endpoint": f"[{lab.address('cp1', 6)}]",
        "kube_join_token": token,
        "kube_join_ca_hash": ca_hash,
        # These come from the cluster.
        "kube_version": None,
        "kube_pod_subnets": None,
        "kube_service_subnets": None,
    }
    site.set("all", **credentials)
    set_containerd_versions(site)


def set_containerd_versions(site):
    for host, version in CONTAINERD.items():
        site.set(host, kube_containerd_version=version)


def commands_in_the_refusal(site):
    return re.findall(r"`kubectl (create clusterrole.*?)`", site.refuse("join", "--limit=w1"))


def open_to_tokens(clusters):
    for command in commands_in_the_refusal(clusters.get(plain)):
        kubectl(*command.split())


def joined_by_token(clusters):
    site = clusters.get(open_to_tokens)
    site.set("w1", **LABELLED)
    site.play("join")


def joined(clusters):
    site = clusters.get(joined_by_token)
    site.update("all", kube_api_kubeconfig=str(site.lab.kubeconfig))
    site.play("join")


@pytest.fixture
def site(clusters):
    return clusters.get(joined)


def test_a_token_alone_is_refused_until_nodes_may_list_each_other_as_the_refusal_says(clusters):
    commands = commands_in_the_refusal(clusters.get(plain))
    assert len(commands) == 2
    for command in commands:
        kubectl(*command.split())
    clusters.keep(open_to_tokens)


@pytest.mark.shares_cluster
def test_wrong_credentials_and_a_silent_endpoint_are_named_before_anything_changes(clusters):
    site = clusters.get(open_to_tokens)
    token, ca_hash = (site.variables("all")[name] for name in ("kube_join_token", "kube_join_ca_hash"))
    site.set("w1", kube_join_token=token[:7] + "0123456789abcdef")
    site.set("w2", kube_join_ca_hash="sha256:" + "0" * 64)
    site.sh("w3", "nft 'add table inet cut; add chain inet cut out { type filter hook output priority 0; }'")
    site.sh("w3", "nft add rule inet cut out tcp dport 6443 drop")
    run = site.fail("join", "-vvv")
    site.sh("w3", "nft delete table inet cut")
    set_containerd_versions(site)
    assert not run.changed
    assert re.search(r"w1: kube_join_token: \S+ rejects the token", run.errors)
    assert re.search(rf"w2: kube_join_ca_hash is sha256:0+, but the CA of \S+ has the hash {ca_hash}", run.errors)
    assert re.search(r"w3: kube_api_endpoint: Cannot reach the API server \S+ no complete answer", run.errors)
    assert_no_secret(run.output)


def test_a_crashing_kubelet_is_reported_with_its_log_and_then_workers_join_by_token_on_each_containerd(clusters):
    site = clusters.get(open_to_tokens)
    crash = {"kube_kubelet_extra_args": {"no-such-flag": 1}, "kube_service_timeout": 5}
    run = site.fail("join", "--limit=w1", "-vvv", **crash)
    assert "`kubeadm join` failed" in run.errors
    assert "unknown flag: --no-such-flag" in run.errors
    assert_no_secret(run.output)

    site.set("w1", **LABELLED)
    run = site.play("join")
    for host, version in CONTAINERD.items():
        node = get("node", host)
        assert node["status"]["nodeInfo"]["containerRuntimeVersion"].startswith(f"containerd://{version}")
        ips = [item["address"] for item in node["status"]["addresses"] if item["type"] == "InternalIP"]
        assert ips == [site.lab.address(host, 6), site.lab.address(host, 4)]
    assert get("node", "w1")["metadata"]["labels"]["rack"] == "r1"
    assert {"key": "a", "effect": "NoSchedule"} in get("node", "w1")["spec"]["taints"]
    assert (
        "w1: Left undone for want of kube_api_kubeconfig: setting the label node-role.kubernetes.io/edge; "
        "checking the kubelet's effective settings."
    ) in run.text
    clusters.keep(joined_by_token)


def test_a_kubeconfig_finishes_what_was_left_undone(clusters):
    site = clusters.get(joined_by_token)
    site.update("all", kube_api_kubeconfig=str(site.lab.kubeconfig))
    run = site.play("join")
    assert run.restarts == set()
    assert "Left undone" not in run.text
    assert "node-role.kubernetes.io/edge" in get("node", "w1")["metadata"]["labels"]
    traffic.apply(traffic.pod("two", "w2"), traffic.pod("three", "w3"))
    traffic.addresses("two")
    for address in traffic.addresses("three"):
        traffic.expect("two", address, "three")
    kubectl("delete", "pod", "two", "three")
    clusters.keep(joined)


@pytest.fixture
def private_registry(site, tmp_path):
    authority = pki.Authority("registry-ca")
    address = site.lab.address("fabric")
    pair = str(authority.issue("registry", hosts=[address]).write(tmp_path / "registry.pem"))
    (tmp_path / "htpasswd").write_text(f"puller:{PASSWORD_HASH}\n")
    config = {
        "http": {"tls": {"certificate": pair, "key": pair}},
        "auth": {"htpasswd": {"realm": "lab", "path": str(tmp_path / "htpasswd")}},
    }
    site.lab.start_registry(5443, config)
    yield f"{address}:5443", authority.certificate
    site.lab.stop_registry(5443)


@pytest.mark.shares_cluster
def test_images_come_through_a_mirror_and_from_a_private_registry_without_a_restart(site, private_registry):
    name, ca = private_registry
    registries = {
        "registry.k8s.io": {"mirrors": "http://192.0.2.1:5000"},
        "mirrored.example": {"mirrors": [f"https://{name}"]},
        name: {"ca": ca, "username": "puller", "password": PASSWORD},
    }
    site.update("all", kube_registries=registries)
    pids, playbook = site.pids(), site.roles("containerd")
    check, run = site.play(playbook, "--check"), site.play(playbook, "-vvv")
    check.assert_predicts(run)
    assert site.pids() == pids
    encoded = "cHVsbGVyOmMwcnJlY3QgaDByc2U"
    assert_no_secret(run.output + site.sh("w1", "journalctl --no-pager"), PASSWORD, encoded)
    assert encoded in site.sh("w1", f"cat /etc/containerd/certs.d/{name}/hosts.toml")

    images = {"private": f"{name}/lab/busybox:1", "mirrored": "mirrored.example/lab/busybox:1"}
    pods = [traffic.pod(f"{kind}-{host}", host, image) for kind, image in images.items() for host in CONTAINERD]
    traffic.apply(*pods)
    for pod in pods:
        assert traffic.addresses(pod["metadata"]["name"])
    anonymous = ssl.create_default_context(cadata=ca)
    anonymous.verify_flags &= ~ssl.VERIFY_X509_STRICT
    with pytest.raises(urllib.error.HTTPError, match="401"):
        urllib.request.urlopen(f"https://{name}/v2/lab/busybox/manifests/1", context=anonymous, timeout=5)


@pytest.mark.extended
@pytest.mark.shares_cluster
def test_a_runtime_handler_gets_its_class_and_a_proxy_leaves_the_cluster_direct(site):
    site.set(
        "w2",
        kube_containerd_version=CONTAINERD["w2"],
        kube_containerd_runtimes={"second": {"options": {"Root": "/run/second"}}},
        kube_http_proxy="http://user:pr0xy-secret@192.0.2.1:9",
    )
    pids = site.pids()
    run = site.play("join", "--limit=w2", "-vvv")
    assert site.restarted_since(pids) == {("w2", "containerd")}
    assert_no_secret(run.output, "pr0xy-secret")
    environment = site.sh("w2", "tr '\\0' '\\n' < /proc/$(systemctl show -P MainPID containerd)/environ")
    assert "HTTPS_PROXY=http://user:pr0xy-secret@192.0.2.1:9" in environment
    assert {"192.0.2.0/24", "198.18.0.0/16", "198.19.0.0/16"} < set(
        re.search("NO_PROXY=(.*)", environment)[1].split(",")
    )

    pod = traffic.pod("classy", None, runtimeClassName="second")
    # The pull can only work if the mirror is reached without the proxy, which is not there.
    pod["spec"]["containers"][0]["imagePullPolicy"] = "Always"
    traffic.apply(pod)
    assert traffic.addresses("classy")
    assert get("pod", "classy")["spec"]["nodeName"] == "w2"
    assert site.sh("w2", "ls /run/second/k8s.io")


def test_an_expired_kubelet_certificate_and_a_taken_name_are_refused(site):
    expired = pki.Authority("old").issue("system:node:w3", days=-1)
    site.write("w3", "/var/lib/kubelet/pki/kubelet-client-current.pem", expired.certificate + expired.key, "600")
    site.lab.wipe("w1")
    errors = site.refuse("join")
    assert re.search(r"w3: The kubelet's certificate expired on \d{4}-\d\d-\d\d.* a control plane by SSH", errors)
    assert "w1: The name w1 belongs to the Node of machine" in errors


@pytest.mark.extended
def test_an_expired_token_is_replaced_and_an_external_cni_is_not_waited_for(site):
    token_id = site.variables("all")["kube_join_token"][:6]
    site.lab.wipe("w1")
    kubectl("delete", "node", "w1")
    site.sh("cp1", f"kubeadm token delete {token_id}")

    def unsigned():
        assert token_id not in str(get("configmap", "--namespace=kube-public", "cluster-info")["data"])

    eventually(unsigned)
    site.set("w1", kube_cni="external")
    run = site.play("join", "--limit=w1")
    assert "A new join token is used in place of the given one" in run.text
    assert [c["status"] for c in get("node", "w1")["status"]["conditions"] if c["type"] == "Ready"] == ["False"]
    assert [path for _, path in run.paths if path.startswith(("/etc/cni", "/etc/baremetal-kube"))] == []
