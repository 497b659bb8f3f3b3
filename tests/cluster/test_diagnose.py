"""`diagnose` gives an archive that helps, and that holds no secret."""

import hashlib
import json
import re
import time

import pytest
from labkit import traffic
from labkit.traffic import eventually, kubectl
from support import diagnoses
from support.clusters import dual_stack
from support.diagnoses import encoded
from support.site import assert_no_secret


def made_up(*kinds):
    """Neither their shape nor the words around them give these away."""
    return {kind: f"s{hashlib.sha256(kind.encode()).hexdigest()[:21]}" for kind in kinds}


GIVEN = made_up(
    *("registry", "proxy", "passphrase", "flag", "containerd patch", "kubeadm patch", "pod patch", "file", "src"),
    *("helm", "helm file", "manifest", "become", "wrong variable"),
)
OF_CLUSTER = made_up("Secret")
# Nothing can know these, so they must not be collected.
ELSEWHERE = made_up("argument", "sudo", "output", "environment", "audit log", "other unit")


def variables(directory):
    (directory / "tokens.csv").write_text(f"{GIVEN['src']},robot,1\n")
    (directory / "values.yaml").write_text(f"licence: {GIVEN['helm file']}\n")
    environment = {"name": "kube-scheduler", "env": [{"name": "HINT", "value": GIVEN["pod patch"]}]}
    argument = {"name": "oidc-required-claim", "value": f"site={GIVEN['kubeadm patch']}"}
    on_hosts = {
        "kube_registries": {
            "registry.k8s.io": {"mirrors": ["http://192.0.2.1:5000"]},
            "private.example": {"username": "robot", "password": GIVEN["registry"]},
        },
        "kube_backup_passphrase": GIVEN["passphrase"],
        "kube_kubelet_extra_args": {"manifest-url-header": f"X-Site:{GIVEN['flag']}", "v": 1},
        "kube_containerd_runtimes": {"other": {"pod_annotations": [GIVEN["containerd patch"]]}},
        "kube_static_pod_patches": {"kube-scheduler": [{"spec": {"containers": [environment]}}]},
        "kube_control_plane_files": {
            "/etc/kubernetes/site/hint": {"content": GIVEN["file"]},
            "/etc/kubernetes/site/tokens.csv": {"src": str(directory / "tokens.csv")},
        },
        "ansible_become_password": GIVEN["become"],
    }
    secret = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "a"},
        "data": {"b": encoded(GIVEN["manifest"])},
    }
    pending = {
        "kube_https_proxy": f"http://robot:{GIVEN['proxy']}@192.0.2.1:3128",
        "kube_no_proxy": ["192.0.2.0/24"],
        "kube_node_kubeadm_patches": [{"kind": "ClusterConfiguration", "apiServer": {"extraArgs": [argument]}}],
        "kube_manifests": [secret],
        "kube_helm_releases": [
            {"name": "a", "chart": str(directory), "values": {"site": {"hint": GIVEN["helm"]}}},
            {"name": "b", "chart": str(directory), "values": str(directory / "values.yaml")},
        ],
    }
    return on_hosts, pending


def keys_of(site):
    def line(path):
        return site.sh("cp1", f"sed -n 9p {path}").strip()

    ring = json.loads(site.sh("cp1", "cat /etc/kubernetes/baremetal/encryption.json"))
    kubeconfig = site.sh("cp1", "cat /etc/kubernetes/admin.conf")
    return {
        "CA key": line("/etc/kubernetes/pki/ca.key"),
        "signing key": line("/etc/kubernetes/pki/sa.key"),
        "kubeconfig": re.search(r"client-key-data: (\S+)", kubeconfig)[1],
        "encryption key": ring["resources"][0]["providers"][0]["secretbox"]["keys"][0]["secret"],
    }


def plant(site, host, secrets, *more):
    """Put each secret into a journal and a component's log that are collected: whole, encoded, and cut short."""
    lines = [
        f"planted {spelling} here"
        for secret in secrets.values()
        for spelling in (secret, encoded(secret), encoded(f"robot:{secret}"), secret[:16], secret[-16:])
    ]
    # Not every release of the kubelet does this.
    lines += [f"container &Container{{Env:[]EnvVar{{{{Value:{ELSEWHERE['environment']},}},}},}} start failed in pod a"]
    # journald splits this line in the middle of the secret.
    lines += ["x " * (24 * 1024 - 4) + ELSEWHERE["output"], *more, "planted last"]
    site.write(host, "/run/planted", "".join(f"{line}\n" for line in lines))
    site.sh(host, "systemd-run --wait --unit=baremetal-kube-planted cat /run/planted; rm /run/planted")
    now = time.strftime("%Y-%m-%dT%H:%M:%S.000000000Z", time.gmtime())
    log = "/var/log/pods/kube-system_kube-proxy-*/kube-proxy/*.log"
    site.sh(host, f'cat >> "$(ls -t {log} | head -1)"', input="".join(f"{now} stderr F {line}\n" for line in lines))


def plant_elsewhere(site):
    """Put secrets where nothing is to be collected: other units, the audit log, and a workload that looks like etcd."""
    site.lab.run("ansible", "w1", "-m", "command", "-a", f"true {ELSEWHERE['argument']}")
    site.sh("w1", f"logger -t sudo 'root : COMMAND=/bin/true {ELSEWHERE['sudo']}'")
    site.sh("w1", f"systemd-run --wait echo {ELSEWHERE['other unit']}")
    kubectl("get", "configmap", ELSEWHERE["audit log"], check=False)
    kubectl("create", "secret", "generic", "planted", f"--from-literal=hint={OF_CLUSTER['Secret']}")
    talks, fails = traffic.pod("etcd-talks", "w1"), traffic.pod("fails", "w1", "registry.k8s.io/lab/none:1")
    talks["metadata"]["namespace"] = "kube-system"
    talks["spec"]["containers"][0] |= {
        "name": "etcd",
        "command": ["sh", "-c", f"echo {ELSEWHERE['output']}; sleep 600"],
    }
    fails["spec"]["containers"][0]["env"] = [{"name": "HINT", "value": ELSEWHERE["environment"]}]
    traffic.apply(talks, fails)
    eventually(lambda: site.sh("w1", f"grep -r {ELSEWHERE['output']} /var/log/pods"))
    eventually(lambda: site.sh("w1", "journalctl --all --unit=kubelet | grep ErrImagePull"))


def checked(path, secrets):
    texts = diagnoses.members(path)
    assert diagnoses.leaks(texts, secrets) == []
    assert_no_secret("".join(texts.values()))
    assert path.stat().st_mode & 0o777 == 0o600
    manifest = json.loads(texts["manifest.json"])
    listed = {f"hosts/{host}/{name}" for host, entry in manifest["hosts"].items() for name in entry["members"]}
    assert listed == {name for name in texts if name.startswith("hosts/")}
    return texts, manifest


def test_the_archive_tells_of_each_host_and_holds_no_secret(clusters, tmp_path):
    site = clusters.get(dual_stack)
    keys = keys_of(site)
    plant_elsewhere(site)
    plant(site, "cp1", GIVEN | OF_CLUSTER | keys)
    # The cluster stores no such token, so only its shape gives it away.
    keys["token"] = kubectl("create", "token", "default").stdout.strip()
    plant(site, "w1", GIVEN | OF_CLUSTER, keys["token"])
    # Only the control plane has these variables, and a worker has them in its logs.
    on_hosts, pending = variables(tmp_path)
    site.set("cp1", **on_hosts, **pending)
    site.set("w2", kube_registries={"private.example": {"pasword": GIVEN["wrong variable"]}}, kube_cni_mtu="large")
    before = {host: site.disk(host, "/etc", "/usr/local", "/var/lib/baremetal-kube") for host in site.lab.names()}
    run = site.play("diagnose", "-vvv", kube_diagnose_path=str(tmp_path), kube_report_path=str(tmp_path / "report"))
    site.set("cp1")
    site.set("w2")

    assert {host: site.disk(host, "/etc", "/usr/local", "/var/lib/baremetal-kube") for host in before} == before
    assert run.changed == {("cp1", "Write the archive")}
    assert not (tmp_path / "report").exists()
    (path,) = tmp_path.glob("diagnose-*.tar.gz")
    texts, manifest = checked(path, GIVEN | OF_CLUSTER | ELSEWHERE | keys)
    assert diagnoses.leaks({"output": run.output}, GIVEN | OF_CLUSTER | ELSEWHERE | keys) == []
    assert [entry["error"] for entry in (manifest["cluster"], *manifest["hosts"].values())] == [None] * 4
    for pattern, phrase in {
        "audit.txt": "kube_cni_mtu",
        "cluster/nodes.txt": "Ready=True",
        "cluster/pods-not-running.txt": "default/fails w1 Pending",
        "hosts/cp1/files/etc/kubernetes/manifests/kube-apiserver.yaml": "--advertise-address=192.0.2.11",
        "hosts/cp1/pods/etcd-cp1_.*": "ready to serve client requests",
        "hosts/cp1/running/etcd.txt": "https://192.0.2.11:2380",
        "hosts/w1/journal/kubelet.log": "ErrImagePull",
        "hosts/w1/journal/baremetal-kube.log": "planted ******** here",
        "hosts/w1/pods/kube-proxy-.*": "planted last",
        "hosts/w1/running/containerd.yaml": "io.containerd.runc.v2",
        "hosts/w1/running/kubelet-flags.yaml": "--node-ip=192.0.2.21",
        "hosts/w2/files/var/lib/kubelet/config.yaml": "cluster.local",
        "hosts/w2/network/routes-ipv4.txt": "via 192.0.2.21",
        "hosts/w2/network/nftables.txt": "table ip kube-proxy",
    }.items():
        assert any(phrase in text for name, text in texts.items() if re.fullmatch(pattern, name)), pattern


@pytest.mark.extended
def test_it_works_with_the_api_down_a_host_off_and_a_blank_host(clusters, tmp_path):
    site, path = clusters.get(dual_stack), tmp_path / "new/down.tar.gz"
    on_hosts, _ = variables(tmp_path)
    site.set("all", **on_hosts)
    site.play("bootstrap", "--limit=cp1")
    secrets = keys_of(site) | {kind: GIVEN[kind] for kind in ("registry", "passphrase", "flag", "file", "src")}
    secrets |= {kind: GIVEN[kind] for kind in ("containerd patch", "pod patch")}
    plant(site, "cp1", secrets)
    # Now only the host knows them.
    site.set("all")
    site.lab.add("w3")
    site.lab.stop("w2")
    site.sh("cp1", "sed -i 's/- --secure-port/- --no-such-flag/' /etc/kubernetes/manifests/kube-apiserver.yaml")
    eventually(lambda: site.sh("cp1", "grep -r 'unknown flag' /var/log/pods"))

    check = site.play("diagnose", "--check", kube_diagnose_path=str(path))
    assert not path.parent.exists()
    real = site.play("diagnose", kube_diagnose_path=str(path))
    check.assert_predicts(real)
    texts, manifest = checked(path, secrets)
    assert "Nothing was collected from w2" in real.text
    assert {host for host, entry in manifest["hosts"].items() if entry["error"]} == {"w2"}
    assert manifest["cluster"]["error"] == "No API server answered."
    assert manifest["hosts"]["w3"]["missing"]["running/kubelet-flags"] == "kubelet is not running."
    assert "192.0.2.23" in texts["hosts/w3/network/addresses.txt"]
    assert any("unknown flag: --no-such-flag" in text for name, text in texts.items() if "/kube-apiserver-" in name)
    states = {host: row["state"] for host, row in json.loads(texts["audit.json"])["nodes"].items()}
    assert states == {"cp1": "drift", "w1": "drift", "w2": "unreachable", "w3": "not a node"}
