"""A turn that loses its node, and one that meets another run."""

import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

from labkit import traffic
from labkit.paths import CHECKOUT
from labkit.traffic import eventually, get, kubectl
from support.workload import replace_proxies

FILES = "cat /etc/containerd/config.toml /etc/kubernetes/kubelet.conf.d/* /etc/sysctl.d/*"


def test_a_node_that_loses_power_in_its_turn_comes_back_working(site):
    runtime = {"containerd": {"runtimes": {"runc": {"options": {"BinaryName": "/opt/missing"}}}}}
    change = {
        "kube_containerd_patches": "{{ lab_containerd_patches + [bad] }}",
        "bad": {"plugins": {"io.containerd.cri.v1.runtime": runtime}},
        "kube_host_sysctls": {"net.ipv4.conf.default.arp_ignore": 8},
        "kube_node_taints": "drained:NoExecute",
    }
    replace_proxies()
    before = site.sh("w1", FILES)
    with site.stalled_at("w1", '"start --no-block containerd"', "bootstrap", "--limit=w1", **change) as run:
        assert get("node", "w1")["spec"]["unschedulable"]
        assert site.sh("w1", FILES) != before
        site.lab.stop("w1")
        assert "the node does that itself" in json.dumps(run.result().report)
        site.lab.start("w1")

    assert site.sh("w1", FILES) == before
    traffic.assert_runs_a_pod("w1", peer="peer")
    eventually(lambda: _is_schedulable("w1"))
    assert [found["kind"] for found in site.play("audit", "--limit=w1").report["nodes"]["w1"]["findings"]] == ["undo"]
    assert site.play("bootstrap", "--limit=w1").restarts == set()


def _is_schedulable(name):
    assert "unschedulable" not in get("node", name)["spec"]


def test_two_runs_at_once_leave_a_node_wholly_as_one_of_them_asked(site):
    def asking(number):
        return {
            "kube_kubelet_config": {"maxPods": number},
            "kube_containerd_patches": f"{{{{ lab_containerd_patches + [{{'oom_score': {number}}}] }}}}",
            "kube_host_sysctls": {"net.ipv4.tcp_keepalive_time": number},
            "kube_cni_mtu": 1400 + number,
        }

    def run(number):
        command = ["ansible-playbook", "baremetal.kube.bootstrap", "--limit=w1", "-e", json.dumps(asking(number))]
        return site.lab.run(*command, input="", check=False)

    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(run, (61, 62)))
    assert [done.returncode for done in runs] == [0, 0], [done.stdout[-1500:] for done in runs]
    last = json.loads(kubectl("get", "--raw=/api/v1/nodes/w1/proxy/configz").stdout)["kubeletconfig"]["maxPods"]
    site.play("audit", "--limit=w1", kube_audit_fail_on_drift=True, **asking(last))
    traffic.assert_runs_a_pod("w1", peer="peer")
    site.set("w1", **asking(last))


LOG = "/run/baremetal-kube-trial/container.log"
INTERRUPTED_TRIAL = """
import os
from module_utils.trial import pod
with pod.started(False) as trial:
    trial.run_container()
    os._exit(0)
"""


def test_the_kubelet_clears_an_interrupted_trial_pod_and_harms_nothing(site, tmp_path):
    packed = shutil.make_archive(tmp_path / "code", "zip", CHECKOUT / "plugins", "module_utils")
    with open(packed, "rb") as code:
        subprocess.run([*site.lab.host_prefix("w2"), "sh", "-c", "cat > /run/code.zip"], stdin=code, check=True)
    root = site.sh("w2", "ls /")
    site.lab.exec("w2", "env", "PYTHONPATH=/run/code.zip", "python3", "-c", INTERRUPTED_TRIAL)
    trials = """ctr -n k8s.io containers ls -q 'labels."io.kubernetes.pod.name"==trial'"""
    assert len(site.sh("w2", trials).split()) == 2
    assert site.sh("w2", f"ls {LOG}")

    # A kubelet collects dead containers once a minute. At its start it does so only if it knows its pods by then.
    eventually(lambda: site.sh("w2", f"test ! -e {LOG}"))
    assert site.sh("w2", "ls /") == root
