"""What restore, recover and bootstrap make of control planes that are lost, damaged or removed."""

import dataclasses
import os
import time

from ansible_collections.baremetal.kube.plugins.module_utils import paths
from ansible_collections.baremetal.kube.plugins.module_utils.backup import archive
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.findings import Findings
from ansible_collections.baremetal.kube.plugins.module_utils.kubeadm import pki
from ansible_collections.baremetal.kube.plugins.module_utils.rebuild.survivor import Standing
from ansible_collections.baremetal.kube.plugins.module_utils.rebuild.wal import Log
from ansible_collections.baremetal.kube.plugins.plugin_utils import decryption, slots
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import rebuilding, recovery, restoring, upgrading
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan.machine import Claim
from support import backups, control_plane_facts, probes
from support.controller import Controller, machine
from support.probes import blank, member
from support.tables import assert_only, rows

OTHER_CA = "sha256:" + "f" * 64
STACKED = {"etcd": "0"}


def control_plane(name, **found):
    record = probes.record("init", name=name, address=f"10.0.0.{name[-1]}", parts=STACKED)
    return machine(name, member, record=record, **found)


def restore(tmp_path, hosts=None, backup=None, **variables):
    """Return the first error of the plan, or else what it decided."""
    path = backups.write(tmp_path / "backup", **backup or {})
    slots.BACKUP.add(archive.read(path, None, decryption.decrypted), slots.ACROSS_PROBES)
    controller = Controller(hosts or {"cp1": machine("cp1")}, "restore", restore_path=path, cni="external", **variables)
    try:
        return controller.preflight()
    except AssertionError as error:
        return {"msg": str(error)}


ENCRYPTED = {"apiServer": {"extraArgs": [{"name": "encryption-provider-config", "value": "/etc/kubernetes/pki/k"}]}}
RESTORES = {
    "a blank host": ({}, None),
    "a damaged one": ({"hosts": {"cp1": control_plane("cp1")}}, None),
    "the next minor version": ({"backup": {"kubernetes": "1.33.4"}, "version": "1.34.3"}, None),
    "an earlier version": ({"version": "1.33.4"}, "1.33.4 cannot read a backup of 1.34.3"),
    "another cluster's": (
        {"hosts": {"cp1": control_plane("cp1", ca_hashes=[OTHER_CA])}},
        "of another cluster than cp1",
    ),
    "another than the pinned": ({"join_ca_hash": OTHER_CA}, "of another cluster than kube_join_ca_hash"),
    "another machine": ({"hosts": {"cp1": control_plane("cp7")}}, "Nothing shows that this machine is meant"),
    "another endpoint": ({"api_endpoint": "lb.test"}, "Restore with that, and move afterwards"),
    "an address that no host has": (
        {"backup": {"configuration": {"controlPlaneEndpoint": "10.0.0.9:6443"}}},
        "takes the address 10.0.0.9",
    ),
    "other subnets": ({"service_subnets": "10.97.0.0/16"}, "is not the cluster's 10.96.0.0/16"),
    "another domain": ({"dns_domain": "other.test"}, "networking.dnsDomain cannot change"),
    "no key of the CA": ({"backup": {"files": {}}}, "The backup lacks a CA's key"),
    "no snapshot": ({"backup": {"database": b""}}, "whose etcd is external"),
    "Secrets that it could not read": ({"backup": {"configuration": ENCRYPTED}}, "could not read the Secrets"),
}


@rows(("options", "problem"), RESTORES)
def test_a_restore_is_checked_before_any_change(tmp_path, options, problem):
    result = restore(tmp_path, **options)
    assert problem in result["msg"] if problem else (result.get("msg"), result["rebuilds"]) == (None, True)


def test_the_host_that_has_the_endpoints_address_begins(tmp_path):
    hosts, backup = {name: machine(name) for name in ("cp1", "cp2")}, {"controlPlaneEndpoint": "10.0.0.2:6443"}
    assert restore(tmp_path, hosts, {"configuration": backup})["api_host"] == "cp2"


def test_every_control_plane_gets_the_operators_files_and_makes_its_own_certificates():
    own = [f"{paths.PKI_DIR}/apiserver.key", paths.ADMIN_KUBECONFIG, paths.ETCD_MANIFEST, paths.KUBELET_KUBECONFIG]
    # With no key of its CA, this is an external etcd's.
    shared = [pki.CA_KEY, f"{paths.PKI_DIR}/sa.key", f"{paths.PKI_DIR}/apiserver-etcd-client.crt", "/etc/policy.yaml"]
    backup = archive.Contents([], 0, None, dict.fromkeys(own + shared, ""))
    assert list(restoring.shared_files(backup).files) == shared


def standing(name, term=2, index=10, **fields):
    found = Standing(control_plane(name).enrolment, Log(1, term, index), 0, False, False, [])
    return dataclasses.replace(found, **fields)


def chosen(*standings, silent=()):
    by_host = {f"cp{number}": found for number, found in enumerate(standings, 1)}
    try:
        return recovery.choose(by_host, dict(silent), [Claim(host, None, by_host) for host in by_host], Findings())
    except KubeError as error:
        return str(error)


RECOVERIES = {
    "the longer log": ([standing("cp1"), standing("cp2", index=11)], "cp2"),
    "the later term": ([standing("cp1", index=99), standing("cp2", term=3)], "cp2"),
    "the one with data": ([standing("cp1", log=None), standing("cp2")], "cp2"),
    "one that was cut": ([standing("cp1", is_chosen=True, quorum=1), standing("cp2", term=3)], "cp1"),
    "a quorum": ([standing("cp1", quorum=3)], "etcd has a quorum"),
    "a quorum of one": ([standing("cp1", quorum=1)], "etcd has a quorum"),
    "a member that runs out of reach": ([standing("cp1", listening=["10.0.0.3"])], "and yet its etcd runs"),
    "two clusters": ([standing("cp1"), standing("cp2", log=Log(2))], "different etcd clusters"),
    "another machine": ([standing("cp7")], "is not known as this cluster's host"),
    "expired certificates": ([standing("cp1", has_expired=True)], "Run bootstrap"),
    "no data": ([standing("cp1", log=None)], "baremetal.kube.restore"),
}


@rows(("standings", "expected"), RECOVERIES)
def test_a_recovery_takes_the_newest_data_or_refuses(standings, expected):
    found = chosen(*standings, silent={"cp3": ["10.0.0.3"]})
    assert found == expected if expected.startswith("cp") else expected in found


def working(name, *members):
    return control_plane(name, etcd_members=list(members)).enrolment


def set_aside(flow):
    return blank(rebuild={"name": "cp2", "host": "cp2", "flow": flow})


REJOINS = {
    "a member that is down": (working("cp1", "cp1", "cp2"), control_plane("cp2").enrolment, [], None),
    "one known by its address": (working("cp1", "cp1", "10.0.0.2"), control_plane("cp2").enrolment, [], None),
    "one that was removed": (working("cp1", "cp1"), control_plane("cp2").enrolment, ["cp2"], None),
    "no member that works": (control_plane("cp1").enrolment, control_plane("cp2").enrolment, [], None),
    "one of another cluster": (working("cp1", "cp1"), control_plane("cp2", ca_hashes=[OTHER_CA]).enrolment, [], None),
    "one that takes writes": (working("cp1", "cp1"), working("cp2", "cp1", "cp2"), [], "both take writes"),
    "a cut rejoin": (working("cp1", "cp1"), set_aside("bootstrap"), ["cp2"], None),
    "a cut restore": (blank(), set_aside("restore"), [], "baremetal.kube.restore again"),
    "that beside the old cluster": (working("cp1", "cp1", "cp2"), set_aside("restore"), [], "restore again"),
}


@rows(("first", "second", "removed", "problem"), REJOINS)
def test_only_a_member_that_etcd_has_removed_is_rebuilt(first, second, removed, problem):
    hosts = {"cp1": first, "cp2": second}
    assert rebuilding.removed(hosts) == removed
    assert_only(rebuilding.problems(hosts, removed), problem)


DAY = 86400
DUE = {
    "a new one": (0, 365, False),
    "one that ends within the days": (340, 25, True),
    "a short-lived one that is new": (0, 3, False),
    "that after half of its life": (2, 1, True),
    "an expired one": (366, -1, True),
}


@rows(("age", "left", "is_due"), DUE)
def test_a_certificate_is_due_in_time_and_never_again_at_once(tmp_path, monkeypatch, age, left, is_due):
    path = tmp_path / "apiserver.crt"
    path.touch()
    os.utime(path, (0, time.time() - age * DAY))
    monkeypatch.setattr(pki, "ends", lambda: {str(path): time.time() + left * DAY})
    assert bool(pki.due(30)) is is_due


ETCD = {
    "from an early 3.5": ("3.5.21-0", "1.34.3", None, "from 3.5.21 to 3.6"),
    "from 3.5.26": ("3.5.26-0", "1.34.3", None, None),
    "a pinned 3.5": ("3.5.21-0", "1.34.3", "3.5.21-0", None),
    "a pinned 3.6": ("3.5.21-0", "1.33.4", "3.6.4-0", "to 3.5.26-0"),
    "within 1.33": ("3.5.21-0", "1.33.5", None, None),
    "from 3.6": ("3.6.4-0", "1.35.0", None, None),
}


@rows(("present", "version", "tag", "problem"), ETCD)
def test_etcd_reaches_3_6_only_from_a_release_that_is_fit(present, version, tag, problem):
    facts = control_plane_facts.found(manifests={"etcd": f"    image: registry.k8s.io/etcd:{present}\n"})
    node = probes.plan(facts, member("init"), control_plane=True, version=version).node
    assert_only(upgrading.etcd_problems(node, tag), problem)
