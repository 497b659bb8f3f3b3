"""What an approved plan lets a run do, through the actions' own entry points."""

import dataclasses
import hashlib
import json
import random

import pytest
import yaml
from ansible_collections.baremetal.kube.plugins.action import reset
from ansible_collections.baremetal.kube.plugins.module_utils import paths
from ansible_collections.baremetal.kube.plugins.module_utils.backup import archive
from ansible_collections.baremetal.kube.plugins.module_utils.model.change import Change, Key
from ansible_collections.baremetal.kube.plugins.module_utils.rebuild.survivor import Standing
from ansible_collections.baremetal.kube.plugins.module_utils.rebuild.wal import Log
from ansible_collections.baremetal.kube.plugins.plugin_utils import decryption, slots
from ansible_collections.baremetal.kube.plugins.plugin_utils.approval import binding, compare, steps, values
from ansible_collections.baremetal.kube.plugins.plugin_utils.approval.binding import CLUSTER, Binding, Part, Step
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import encryption
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings.variables import Settings
from ansible_collections.baremetal.kube.plugins.plugin_utils.steps import addons, recover
from support import backups, probes
from support import controller as controllers
from support.approvals import bind, cluster, refusal, report_of
from support.controller import Controller, machine
from support.tables import rows


def assert_verdict(found, phrase):
    assert found is None if phrase is None else phrase in (found or "It was accepted."), found


def edit(*keys, resource="kubelet", path="/k"):
    return Change("file", resource=resource, paths=[path], keys=[Key(*key) for key in keys])


def action(description, resource="kubelet", **fields):
    return Change("action", description, resource, **fields)


def restart(name, reason="its files changed"):
    return action(f"restart {name}: {reason}", name, restarts=[name])


def packages(*keys):
    return action("upgrade packages", "host", keys=[Key(*key) for key in keys])


PODS, OOM = edit(("maxPods", "110", "50")), edit(("oom_score", None, "1"), resource="containerd", path="/c")
PLANNED = [PODS, restart("kubelet")]
INSTALL = action("install packages: a, b", "host")
# What the plan has for w1, what the run finds there, and whether a turn was interrupted on it.
CHANGES = {
    "the same": (PLANNED, PLANNED, False, None),
    "all is done": (PLANNED, [], False, None),
    "a restart without its file": (PLANNED, [restart("kubelet", "it is not running")], True, None),
    "only the turn is left": (PLANNED, [], True, None),
    "a turn that was undone": (PLANNED, PLANNED, True, None),
    "a service that the interruption upset": ([OOM, restart("containerd")], [restart("kubelet")], True, None),
    "half of an action": ([INSTALL], [action("install packages: b", "host")], False, None),
    "half of a package's upgrade": ([packages(("a", "1", "2"))], [packages(("a", None, "2"))], True, None),
    "a newer package": ([packages(("a", "1", "2"))], [packages(("a", "1", "3"))], True, "host: a to 3"),
    "another value": (PLANNED, [edit(("maxPods", "110", "51"))], True, "to 51. The plan has: maxPods from 110 to 50"),
    "from another value": (PLANNED, [edit(("maxPods", "70", "50"))], False, "maxPods from 70 to 50"),
    "another key": (PLANNED, [edit(("maxPods", "110", "50"), ("a", "1", None))], True, "/k: a from 1 to unset"),
    "another file": (PLANNED, [edit(path="/other")], True, "all of /other"),
    "a key where the plan had only a mode": ([edit()], [edit(), PODS], False, "maxPods"),
    "another resource": (PLANNED, [*PLANNED, INSTALL], True, "host: install packages: a, b"),
    "another action before any began": ([INSTALL], [INSTALL, action("mask swap", "host")], False, "mask swap"),
    "another restart": (PLANNED, [*PLANNED, restart("containerd")], False, "restart: containerd"),
    "a reboot": (PLANNED, [action("reboot", "host", restarts=["host"])], True, "restart: host"),
    "a drain": (PLANNED, [*PLANNED, Change("drain", "why", "kubelet")], True, "w1: Not in the plan: node: drain it"),
    "work where there was none": ([], PLANNED, False, "w1: Not in the plan: /k: maxPods from 110 to 50."),
    "another run's interrupted turn": ([], [], True, "turn: take one"),
}


@rows(("planned", "found", "is_interrupted", "phrase"), CHANGES)
def test_a_run_makes_the_planned_changes_or_the_rest_of_them(planned, found, is_interrupted, phrase):
    plan, run = report_of(cluster(changes={"w1": planned})), cluster(changes={"w1": found})
    if is_interrupted:
        run.hosts["w1"].enrolment["guard"] = {"owner": "elsewhere/1", "restored": None, "maintenance": False}
    assert_verdict(refusal(run, plan), phrase)


def login(password, user="ci"):
    return {"registries": {"r.test": {"username": user, "password": password}}}


def patch(text):
    return {"containerd_patches": [text]}


VALUES = {
    "a number": (
        {"cni_mtu": 1400},
        {"cni_mtu": 1300},
        "cp1, w1, w2, w3: kube_cni_mtu is 1300, and in the plan it is 1400",
    ),
    "the same in other words": ({"cni_mtu": 1400, "swap": "disable"}, {"cni_mtu": "1400"}, None),
    "one that is added": ({}, {"drain_force": "yes"}, "kube_drain_force is true, and in the plan it is at its default"),
    "one that is taken out": (
        {"node_labels": "a=b"},
        {},
        "kube_node_labels.a is at its default, and in the plan it is b",
    ),
    "a kubelet's": ({"kubelet_config": {"maxPods": 50}}, {"kubelet_config": {"maxPods": 51}}, "maxPods is 51"),
    "a patch": (patch("oom_score = 1"), patch("oom_score = 2"), "kube_containerd_patches has another value"),
    "a time limit": ({}, {"drain_timeout": 900}, None),
    "a user": (login("one"), login("one", "other"), "kube_registries.r.test has another value"),
    "a password alone": (login("hunter-2"), login("hunter-3"), None),
}


@rows(("planned", "given", "phrase"), VALUES)
def test_a_run_has_the_planned_values(planned, given, phrase):
    assert_verdict(refusal(cluster(blank=["w3"], **given), report_of(cluster(blank=["w3"], **planned))), phrase)


def test_a_file_that_a_variable_names_is_bound_by_its_content(tmp_path):
    source, tasks = tmp_path / "source", tmp_path / "tasks.yml"
    options = {"control_plane_files": {"/etc/a": {"src": str(source)}}, "after_node_tasks": str(tasks)}
    source.write_text("one")
    tasks.write_text("- ansible.builtin.ping:\n")
    plan = report_of(cluster(**options))
    assert refusal(cluster(**options), plan) is None
    source.write_text("two")
    tasks.write_text("- ansible.builtin.reboot:\n")
    found = refusal(cluster(**options), plan)
    assert "cp1: kube_control_plane_files./etc/a has another value" in found
    assert "cp1, w1, w2: kube_after_node_tasks has another value" in found


def test_the_lists_of_variables_name_only_those_that_exist():
    assert {*values.UNBOUND, *values._SHOWN, *values._BY_KEY} <= {each.name for each in dataclasses.fields(Settings)}


def reinstalled(controller):
    controller.hosts["w3"].host["machine_id"] = "another"
    return controller


def of_other_cluster(controller):
    for host in controller.hosts.values():
        host.enrolment["ca_hashes"] = host.enrolment["ca_hashes"] and ["sha256:" + "f" * 64]
    controller.hosts["cp1"].enrolment["administered"]["ca_hashes"] = ["sha256:" + "f" * 64]
    return controller


def tagged(controller, *names):
    for variables in controller.variables.values():
        variables["ansible_run_tags"] = names
    return controller


RUNS = {
    "a host less": (lambda: cluster(["w1"], ["w3"]), "w2: in the plan, and not in this run"),
    "a host more": (lambda: cluster(blank=["w3", "w4"]), "w4: in this run, and not in the plan"),
    "another machine": (lambda: reinstalled(cluster(blank=["w3"])), "w3: another machine"),
    "another cluster": (lambda: of_other_cluster(cluster(blank=["w3"])), "The plan is for the cluster whose CA is"),
    "another playbook": (lambda: cluster(blank=["w3"], flow="join"), "for the playbook bootstrap, and this is join"),
    "a role alone": (lambda: cluster(blank=["w3"], flow=None), "neither a role on its own nor the playbook routes"),
    "a host that has joined halfway": (lambda: cluster(["w1", "w2", "w3"], changes={"w3": PLANNED}), None),
    "a node that is blank again": (lambda: cluster(["w1"], ["w2", "w3"]), "w2: Not in the plan: enrolment: join"),
}


@rows(("run", "phrase"), RUNS)
def test_a_run_has_the_planned_hosts_cluster_and_playbook(run, phrase):
    assert_verdict(refusal(run(), report_of(cluster(blank=["w3"]))), phrase)


@pytest.mark.parametrize("given", [["w2"], ["cp1", "w1"]])
def test_a_plan_that_only_some_hosts_are_given_is_refused(given):
    run, plan = cluster(check_mode=False), report_of(cluster())
    for host in given:
        run.variables[host]["kube_approved_plan"] = plan
    assert "is not the same for cp1 as for w2" in run.preflight()["msg"]


def test_a_run_has_the_planned_tags():
    plan = report_of(tagged(cluster(), "kubelet"))
    assert refusal(tagged(cluster(), "kubelet"), plan) is None
    assert "the choice of --tags is all, and in the plan it is kubelet" in refusal(cluster(), plan)


def test_a_check_run_is_held_too_and_an_audit_is_not():
    plan = report_of(cluster())
    assert "kube_cni_mtu is 1400" in cluster(cni_mtu=1400, approved_plan=plan).schedule()["msg"]
    assert "approval" not in cluster(cni_mtu=1400, approved_plan=plan).task("report", "stopped")["report"]
    assert "msg" not in cluster(flow="audit", approved_plan="/no/such/plan").preflight()


def expired(controller):
    controller.hosts["w1"].enrolment["expired"] = "2020-01-01"
    return controller


def test_expired_certificates_are_replaced_only_if_the_plan_says_so():
    assert "replace its expired" in bind(expired(cluster()), report_of(cluster())).preflight()["msg"]
    plan = report_of(expired(cluster()))
    assert "kube_cni_mtu is 1400" in bind(expired(cluster(cni_mtu=1400)), plan).preflight()["msg"]
    run = bind(expired(cluster(changes={"w1": PLANNED})), plan)
    assert run.preflight()["revives"]
    del run.hosts["w1"].enrolment["expired"]
    for variables in run.variables.values():
        variables["_kube_probes_again"] = True
    assert "The expired certificates were replaced, and nothing else was changed." in run.schedule()["msg"]


def without(key):
    return lambda report: {name: value for name, value in report.items() if name != key}


def altered(**fields):
    return lambda report: {**report, "approval": {**report["approval"], **fields}}


REPORTS = {
    "JSON text": (json.dumps, None),
    "YAML text": (yaml.safe_dump, None),
    "a job's artifacts": (lambda report: {"kube_report": report}, None),
    "of the last release": (without("approval"), "as a plan from an earlier release"),
    "of a real run": (lambda report: {**report, "kind": "run"}, "the report of a real run"),
    "of an audit": (lambda report: {**report, "kind": "audit"}, "the report of an audit"),
    "of a check run that failed": (lambda report: {**report, "succeeded": False}, "Its check run failed"),
    "of a newer format": (lambda report: {**report, "format": 2}, "It has format 2"),
    "of a newer version": (altered(version=2), "Its approval has version 2"),
    "damaged": (altered(bound=[{"hosts": "w1"}]), "Its approval is damaged"),
    "emptied": (altered(bound=[]), "cp1, w1, w2: in this run, and not in the plan"),
    "an empty mapping": (lambda report: {}, "It is not a report"),
    "a switch": (lambda report: False, "It is not a report"),
    "no file": (lambda report: "/no/such/plan.json", "kube_approved_plan: The controller has no file"),
}


@rows(("form", "phrase"), REPORTS)
def test_only_the_report_of_a_check_run_that_succeeded_binds(form, phrase):
    assert_verdict(refusal(cluster(), form(report_of(cluster()))), phrase)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_run_reads_its_plan_from_a_file_and_never_writes_over_it(tmp_path, encoding):
    path = tmp_path / "report.json"
    report_of(cluster(report_path=str(path)))
    path.write_bytes(saved := path.read_text().replace("\n", "\r\n").encode(encoding))
    run = cluster(report_path=str(path))
    assert refusal(run, str(path)) is None
    assert "approval" not in run.task("report", "finished")["report"]
    assert path.read_bytes() == saved


def test_a_report_holds_no_secret_and_its_digests_need_the_machine_ids():
    def made(password="hunter-2", **more):
        flags = {"kubelet_extra_args": {"provider-note": "unmarked-secret"}}
        return cluster(**login(password), **flags, http_proxy=f"http://me:{password}@proxy.test", **more)

    report, elsewhere = report_of(made()), made()
    assert report == report_of(made("hunter-3"))
    for secret in ("hunter-2", "unmarked-secret", "id-w1"):
        assert secret not in json.dumps(report)
        assert hashlib.sha256(secret.encode()).hexdigest()[:8] not in json.dumps(report)
    worker = elsewhere.hosts["w2"]
    worker.host["machine_id"] = worker.enrolment["machine_id"] = worker.enrolment["node"]["machine_id"] = "another"
    one, other = (binding.parse(each["approval"]).parts["w1"].values for each in (report, report_of(elsewhere)))
    differing = {name for name in one if one[name] != other[name]}
    assert differing == {"kube_registries.r.test", "kube_kubelet_extra_args", "kube_http_proxy"}


def test_a_report_has_nothing_that_jinja_would_evaluate():
    changes = {"w1": [edit(("motd", "{{{ lookup('env', 'HOME') }}", "{% raw %}{# #}"))]}
    report = report_of(cluster(changes=changes))
    texts = yaml.safe_dump(report, width=1000)
    assert "lookup(" in texts
    assert not [mark for mark in ("{{", "{%", "{#") if mark in texts]
    assert refusal(cluster(changes=changes), report) is None


def test_the_stored_form_keeps_each_hosts_own_and_tells_once_what_hosts_share():
    chance = random.Random(7)
    shared = {f"kube_{number}": "x" * 20 for number in range(40)}
    parts = {
        host: Part(
            {**shared, "node": host, "rack": chance.choice("abc")},
            [Step("package", str(number)) for number in range(chance.choice([0, 30, 60]))],
        )
        for host in (CLUSTER, *(f"w{number}" for number in range(500)))
    }
    whole = Binding("bootstrap", [], parts)
    stored = binding.document(whole)
    assert compare.differences(binding.parse(stored), whole) == compare.differences(whole, binding.parse(stored)) == []
    assert len(json.dumps(stored)) < 100 * len(parts)


def thing(name, kind="ConfigMap", **data):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, "data": data}


def applying(*names):
    return [Change("action", f"update {name}", subject=name) for name in names]


ADDONS = {
    "the rest": (thing("a", b="1"), thing("a", b="1"), ["apply a"], None),
    "other content": (thing("a", b="1"), thing("a", b="2"), [], "ConfigMap a (v1) has another value"),
    "a deletion": (thing("a"), thing("a"), ["delete c"], "Not in the plan: add-ons: delete c"),
    "a Secret's value": (thing("a", "Secret", b="MQ=="), thing("a", "Secret", b="Mg=="), ["apply a"], None),
    "a Secret's key": (thing("a", "Secret", b="MQ=="), thing("a", "Secret", c="MQ=="), [], "Secret a (v1) has another"),
}


@rows(("planned", "given", "pending", "phrase"), ADDONS)
def test_add_ons_are_bound(monkeypatch, planned, given, pending, phrase):
    monkeypatch.setattr(addons, "pending", lambda _: applying("apply a", "apply b"))
    plan = report_of(cluster(manifests=[planned]))
    monkeypatch.setattr(addons, "pending", lambda _: applying(*pending))
    assert_verdict(refusal(cluster(manifests=[given]), plan), phrase)


def test_a_secret_that_one_task_has_met_changes_no_value_of_the_add_ons(monkeypatch):
    manifests = [thing("a", b="db-login")]
    monkeypatch.setattr(addons, "pending", lambda action: action.changes.secrets.append("db-login") or [])
    plan = report_of(cluster(manifests=manifests))
    monkeypatch.setattr(addons, "pending", lambda _: [])
    assert refusal(cluster(manifests=manifests), plan) is None


def test_a_releases_secrets_are_found_by_key_and_by_name():
    given = {
        "auth": {"password": "a"},
        "extraEnv": [{"name": "DB_PASSWORD", "value": "b"}, {"name": "C", "value": "c"}],
    }
    assert addons.secrets_in(given) == ["a", "b"]


def rotation(*names, rotates=True):
    keys = encryption.HostKeys("cp1", list(names), False, "secretbox")
    node = dataclasses.replace(probes.first().summary(), keys=keys)
    found = steps.of_keys(encryption.steps({"cp1": keys}, "cp1", rotates), {"cp1": node})
    return Binding("rotate", [], {CLUSTER: Part(steps=found)})


def test_a_plan_stands_for_one_new_encryption_key():
    plan, halfway = rotation("key-1-a"), rotation("key-2-b", "key-1-a")
    assert compare.differences(plan, plan) == compare.differences(plan, halfway) == []
    assert "make a new one in place of key-2-b" in compare.differences(plan, rotation("key-2-b"))[0]
    assert "finish its change" in compare.differences(rotation("key-1-a", rotates=False), halfway)[0]


def test_a_restore_is_bound_to_its_backup(tmp_path):
    def restore(**backup):
        path = backups.write(tmp_path / "backup", **backup)
        slots.BACKUP.add(archive.read(path, None, decryption.decrypted), slots.ACROSS_PROBES)
        return Controller({"cp1": machine("cp1")}, "restore", restore_path=path, cni="external")

    plan = report_of(restore())
    assert refusal(restore(), plan) is None
    assert "kube_restore_path is the backup taken at" in refusal(restore(created="2026-02-01T00:00:00Z"), plan)


def test_a_reset_is_bound(monkeypatch):
    monkeypatch.setitem(controllers.ACTIONS, "reset", reset)

    def order(named, emptied=None, **options):
        run = cluster(flow=None, reset_hosts=named, **options)
        if emptied:
            run.hosts[emptied] = machine(emptied, last_host=emptied)
            run.hosts["cp1"].enrolment["administered"]["nodes"][emptied]["ready"] = False
        for host, observed in run.hosts.items():
            slots.ENROLMENT.add(observed.enrolment, host)
        return run.task("reset", "order").get("msg") or run.task("report", "foreseen").get("report")

    bound = {"approved_plan": order("w1"), "check_mode": False}
    assert bound["approved_plan"]["nodes"]["w1"]["because"][0] == "drain and delete the Node w1"
    assert order("w1", **bound) is order("w1", emptied="w1", **bound) is None
    assert "w2: in this run, and not in the plan" in order("w1, w2", **bound)
    assert "kube_drain_force is true" in order("w1", drain_force=True, **bound)


def test_a_recovery_is_bound_to_its_survivor_and_to_those_that_it_leaves_out():
    def choose(*indexes, **options):
        hosts = {f"cp{number}": machine(f"cp{number}", probes.member) for number in (1, 2, 3)}
        run = Controller(hosts, None, **options)
        for (host, observed), index in zip(hosts.items(), indexes, strict=True):
            recover._STANDING.add(index and Standing(observed.enrolment, Log(1, 2, index), 0, False, False, []), host)
        return run.task("cluster", "recover.choose").get("msg") or run.task("report", "foreseen").get("report")

    bound = {"approved_plan": choose(9, 8, None), "check_mode": False}
    assert choose(10, 8, None, **bound) is None
    assert "cp2: Not in the plan: recover: make the machine" in choose(9, 10, None, **bound)
    assert "cp2: Not in the plan: recover: go on without it" in choose(9, None, None, **bound)


def test_a_control_plane_that_was_interrupted_may_have_more_parts_to_verify():
    stored = edit(("scheduler.v", None, "3"), resource="control plane", path=paths.KUBEADM_CONFIG)
    planned = [stored, action("apply the settings of cluster", "control plane")]
    plan = report_of(cluster(changes={"cp1": planned}))
    run = cluster(changes={"cp1": [*planned, action("apply the settings of etcd", "control plane")]})
    assert "apply the settings of etcd" in refusal(run, plan)
    run.hosts["cp1"].enrolment["record"]["parts"]["etcd"] = "pending"
    assert refusal(run, plan) is None
