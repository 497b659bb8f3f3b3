"""Every template of the AWX kit, loaded by its playbook and run by ansible-runner from a fresh clone."""

import json
import re
import tarfile
import tempfile
from datetime import date, timedelta
from pathlib import Path

import pytest
import yaml
from labkit import traffic
from support import repository
from support.awx_api import Awx
from support.awx_jobs import Launcher, load_kit
from support.site import Site, assert_no_secret

pytestmark = pytest.mark.extended


@pytest.fixture
def volume():
    """A directory on a file system of its own, as one that is mounted into jobs is."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        yield Path(name)


@pytest.fixture
def jobs(lab, tmp_path, volume):
    awx = Awx(tmp_path)
    load_kit(awx, repository.publish(tmp_path / "kube.git"), backup_path=str(volume))
    return Launcher(awx, lambda: lab.run("ansible-inventory", "--list").stdout)


def changes(job):
    return {host: row["change"] for host, row in job.artifacts["kube_report"]["nodes"].items()}


def ready_nodes():
    traffic.kubectl("wait", "--for=condition=Ready", "nodes", "--all", "--timeout=0")
    return {node["metadata"]["name"] for node in traffic.get("nodes")["items"]}


def test_the_workflows_and_the_nightly_audit(lab, jobs):
    site = Site(lab, 1, 0)
    blank = site.disk("cp1")
    workflow = jobs.workflow("lab: plan, approve, bootstrap", kube_rollout_batch=" 2 ")
    assert changes(next(workflow)) == {"cp1": "initialise"}
    assert next(workflow) is None
    assert site.disk("cp1") == blank
    (applied,) = workflow
    assert (applied.artifacts["kube_report"]["kind"], changes(applied)) == ("run", {"cp1": "initialise"})
    assert_no_secret(json.dumps(applied.events))
    assert not lab.kubeconfig.exists()
    assert not jobs.launch("lab: bootstrap").changed
    assert jobs.schedule("nightly audit").artifacts["kube_report"]["drift"] is False

    site.set("all", kube_kubelet_config={"maxPods": 50})
    assert jobs.schedule("nightly audit", succeeds=False).artifacts["kube_report"]["drift"] is True
    assert jobs.launch("lab: audit").artifacts["kube_report"]["drift"] is True

    before = site.sh("cp1", "systemctl show kubelet --property=MainPID")
    workflow = jobs.workflow("lab: plan, approve, bootstrap", applies=False)
    next(workflow).artifacts.clear()
    assert "left no artifact kube_report" in list(workflow)[-1].output
    workflow = jobs.workflow("lab: plan, approve, bootstrap", applies=False)
    next(workflow)
    site.set("all", kube_kubelet_config={"maxPods": 60})
    assert "kube_approved_plan" in list(workflow)[-1].output
    assert site.sh("cp1", "systemctl show kubelet --property=MainPID") == before

    planned, _, applied = jobs.workflow("lab: plan, approve, upgrade", kube_version="v1.34.3", kube_drain_force="yes")
    assert changes(planned) == changes(applied) == {"cp1": "restart kubelet"}


def test_a_join_by_each_credential_and_a_reset(lab, jobs):
    site = Site(lab, 1, 3)
    jobs.launch("lab: bootstrap", limit="cp1")
    kubeconfig, certificate, key = (
        site.sh("cp1", f"cat /etc/kubernetes/{name}") for name in ("admin.conf", "pki/ca.crt", "pki/ca.key")
    )
    lab.kubeconfig.write_text(kubeconfig)
    command = site.sh("cp1", "kubeadm token create --print-join-command")
    token, ca_hash = re.search(r"--token (\S+) --discovery-token-ca-cert-hash (\S+)", command).groups()
    admin = jobs.credential("Kubernetes kubeconfig", kubeconfig=kubeconfig.strip())

    # From here on a job has nothing but its credential to go by.
    site.hide("cp1")
    site.set("all", kube_api_endpoint=lab.address("cp1"))
    site.set("w3", kube_kubelet_identity="issued")
    credentials = {
        "w1": jobs.credential("Kubernetes join token", token=token, ca_hash=ca_hash),
        "w2": admin,
        "w3": jobs.credential("Kubernetes signing CA", certificate=certificate.strip(), key=key.strip()),
    }
    for host, credential in credentials.items():
        job = jobs.launch("lab: join", [credential], limit=host)
        assert changes(job) == {host: "join"}
        assert_no_secret(json.dumps(job.events), token, key.splitlines()[2])
    assert ready_nodes() == {"cp1", "w1", "w2", "w3"}

    site.sh("w1", "systemctl stop baremetal-kube-routes; ip route flush via " + lab.address("w3"))
    assert "w1" in jobs.launch("lab: routes", [admin], limit="w1").changed
    assert f"via {lab.address('w3')}" in site.sh("w1", "ip route")

    refused = jobs.launch("lab: reset", [admin], succeeds=False, kube_reset_hosts="w2, w3")
    assert "kube_reset_confirm is not true" in refused.output
    jobs.launch("lab: reset", [admin], kube_reset_hosts="w2, w3", kube_reset_confirm="yes")
    assert ready_nodes() == {"cp1", "w1"}


def test_maintenance_and_the_files_that_people_ask_for(lab, jobs, volume):
    site = Site(lab, 1, 1)
    jobs.launch("lab: bootstrap")
    lab.kubeconfig.write_text(site.sh("cp1", "cat /etc/kubernetes/admin.conf"))
    for template, variable, is_cordoned in (("take out of", "out", True), ("return to", "back", False)):
        jobs.launch(f"lab: {template} service", **{f"kube_maintenance_{variable}": "w1"})
        assert traffic.get("node", "w1")["spec"].get("unschedulable", False) == is_cordoned

    before = lab.boot_id("w1")
    planned, _, applied = jobs.workflow("lab: plan, approve, maintain", limit="w1", kube_maintenance_reboot="always")
    assert changes(planned) == changes(applied) == {"w1": "drain"}
    assert lab.boot_id("w1") != before

    jobs.launch("lab: diagnose", kube_diagnose_path=str(volume / "diagnosis.tar.gz"))
    assert tarfile.is_tarfile(volume / "diagnosis.tar.gz")
    until, path = date.today() + timedelta(days=30), volume / "ann.conf"
    user = {"name": "ann", "groups": "", "until": str(until), "kubeconfig_path": str(path)}
    job = jobs.launch("lab: kubeconfig", **{f"kube_user_{name}": value for name, value in user.items()})
    (entry,) = yaml.safe_load(path.read_text())["users"]
    assert entry["name"].startswith("ann@")
    assert_no_secret(json.dumps(job.events), entry["user"]["client-key-data"])


def test_the_ways_back(lab, jobs, volume):
    Site(lab, 1, 0)
    jobs.launch("lab: bootstrap")
    assert "would be lost" in jobs.launch("lab: backup", succeeds=False, kube_backup_path="/not-mounted").output
    jobs.schedule("nightly backup")
    (path,) = map(str, volume.iterdir())
    assert jobs.launch("lab: rotate", kube_rotate=["certificates"]).changed
    assert "etcd has a quorum" in jobs.launch("lab: recover", succeeds=False, kube_recover_confirm="yes").output
    lab.wipe("cp1")
    assert changes(jobs.launch("lab: restore", kube_restore_path=path, kube_restore_confirm="yes")) == {
        "cp1": "rebuild"
    }


def test_a_bundle_outlasts_its_job(lab, jobs, volume):
    Site(lab, 1, 0)
    jobs.launch("lab: bundle", kube_bundle_path=str(volume / "kube.tar"))
    with tarfile.open(volume / "kube.tar") as bundle:
        programs = json.load(bundle.extractfile("manifest.json"))["programs"]
    assert ("kubelet", "amd64") in {(program["name"], program["architecture"]) for program in programs}
