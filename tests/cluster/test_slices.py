"""Disjoint slices of one inventory run at the same time under ansible-runner, as AWX's job slicing runs them."""

import itertools
import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from labkit import traffic
from labkit.traffic import get
from support.site import Site

pytestmark = pytest.mark.extended

# AWX deals the hosts out in the order of their names.
SLICES = (["cp1", "w2"], ["w1", "w3"])
AS_AWX = {"awx_workflow_job_name": "kube join", "awx_job_template_name": "kube join"}
_numbers = itertools.count()


@pytest.fixture(scope="module")
def site(lab):
    site = Site(lab, control_planes=1, workers=3)
    site.play("bootstrap", "--limit=cp1")
    site.set("all", kube_api_kubeconfig=str(lab.kubeconfig))
    (lab.inventory_dir / "group_vars/kube_workers.json").write_text('{"kube_containerd_runtimes": {"second": {}}}')
    return site


def _job(lab, hosts, playbook, variables):
    """Return whether the job succeeded, its output and its report."""
    directory = lab.state_dir / f"slice-{next(_numbers)}"
    inventory = json.loads((lab.inventory_dir / "hosts.yml").read_text())
    for group in inventory["all"]["children"].values():
        group["hosts"] = {host: own for host, own in group["hosts"].items() if host in hosts}
    files = {
        "inventory/hosts.yml": inventory,
        "env/extravars": {**AS_AWX, "kube_report_path": str(directory / "report.json"), **variables},
        "project/job.yml": [{"ansible.builtin.import_playbook": f"baremetal.kube.{playbook}"}],
    }
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True)
        (directory / name).write_text(json.dumps(content))
    (directory / "inventory/group_vars").symlink_to(lab.inventory_dir / "group_vars")
    done = lab.run("ansible-runner", "run", directory, "-p", "job.yml", env={"ANSIBLE_NOCOLOR": "1"}, check=False)
    report = directory / "report.json"
    return not done.returncode, " ".join(done.stdout.split()), report.exists() and json.loads(report.read_text())


def sliced(site, playbook, succeeds=True, **variables):
    with ThreadPoolExecutor() as pool:
        jobs = list(pool.map(lambda hosts: _job(site.lab, hosts, playbook, variables), SLICES))
    assert [ok for ok, _, _ in jobs] == [succeeds] * len(SLICES), [output[-3000:] for _, output, _ in jobs]
    return [output for _, output, _ in jobs], [report for _, _, report in jobs]


def changes(outputs):
    return sum(map(int, re.findall(r"\bchanged=(\d+)", " ".join(outputs))))


def test_bootstrap_refuses_in_every_slice(site):
    outputs, _ = sliced(site, "bootstrap", succeeds=False)
    assert ["bootstrap needs the whole inventory" in output for output in outputs] == [True, True]
    assert changes(outputs) == 0


def test_slices_join_side_by_side_and_all_nodes_route_to_them(site):
    _, reports = sliced(site, "join")
    assert [sorted(report["nodes"]) for report in reports] == [["w2"], ["w1", "w3"]]
    assert sorted(node["metadata"]["name"] for node in get("nodes")["items"]) == site.lab.names()
    assert get("runtimeclass", "second")["handler"] == "second"
    assert changes(sliced(site, "routes")[0]) == 0
    for host in site.lab.names():
        assert len(site.sh(host, "ip -4 route show proto 107").splitlines()) == 3
    traffic.apply(traffic.pod("one", "w1"), traffic.pod("two", "w2"))
    traffic.addresses("one")
    traffic.expect("one", traffic.addresses("two")[0], "two")
    assert changes(sliced(site, "join")[0]) == 0


def test_each_slice_audits_its_own_hosts_and_takes_no_other_node_for_a_stray(site):
    site.sh("w3", "echo '# by hand' >> /etc/containerd/certs.d/registry.k8s.io/hosts.toml")
    _, reports = sliced(site, "audit")
    states = [{host: row["state"] for host, row in report["nodes"].items()} for report in reports]
    assert states == [{"cp1": "ok", "w2": "ok"}, {"w1": "ok", "w3": "drift"}]
    assert [(r["slice"], r["nodes_without_host"], r["drift"]) for r in reports] == [(True, [], False), (True, [], True)]


def test_a_count_of_live_nodes_to_change_at_once_is_refused(site):
    outputs, _ = sliced(site, "join", succeeds=False, kube_rollout_batch=1, kube_kubelet_config={"maxPods": 50})
    assert all("kube_rollout_batch: 1 cannot hold across slices" in output for output in outputs)
    assert changes(outputs) == 0
