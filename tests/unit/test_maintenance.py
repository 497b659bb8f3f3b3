"""Whom `maintain` gives a turn, in which order, and where it resumes."""

import json
import random
import time

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.clients.etcd import Status
from ansible_collections.baremetal.kube.plugins.module_utils.maintenance import defragment, progress, turn
from ansible_collections.baremetal.kube.plugins.module_utils.model.change import Key
from ansible_collections.baremetal.kube.plugins.plugin_utils import slots
from ansible_collections.baremetal.kube.plugins.plugin_utils.steps import workloads
from support import approvals, probes
from support.controller import Controller, machine
from support.probes import member
from support.tables import rows

ALWAYS = {"maintenance_reboot": "always"}
OUT_OF_SERVICE = {"unschedulable": True, "cordon": "repair"}


@pytest.fixture(autouse=True)
def _no_workloads(monkeypatch):
    monkeypatch.setattr(workloads, "foresee", lambda *_: None)


class Site(Controller):
    """Its Nodes keep what the runs note on them."""

    def __init__(self, names="cp1 w1 w2", **variables):
        hosts = {name: machine(name, member) for name in names.split()}
        self.nodes = {name: host.enrolment["node"] for name, host in hosts.items()}
        hosts["cp1"].enrolment["administered"] = probes.live(nodes=self.nodes)
        common = {"cni": "external", "api_endpoint": probes.ENDPOINT}
        super().__init__(hosts, flow="maintain", check_mode=False, **common, **variables)
        planned = probes.plan(hosts["cp1"].host, hosts["cp1"].enrolment, control_plane=True, **common)
        for name in filter(lambda name: name.startswith("cp"), hosts):
            hosts[name].enrolment["record"]["parts"] = planned.enrolled()["parts"]
        self.needs = {name: turn.Needs("first boot") for name in hosts}

    def _answer(self, host, step, request):
        if step is turn.inspect:
            return self.needs[host]
        if step is progress.note:
            for name, noted in request.by_node.items():
                self.nodes[name]["maintenance"] = json.dumps({"format": 1, **vars(noted)})
            return None
        return super()._answer(host, step, request)

    def batches(self):
        result = self.schedule()
        self._require(result)
        turns = iter(result["order"]["turns"])
        found = [" ".join(next(turns) for _ in range(size)) for size in result["order"]["sizes"]]
        return [] if found == ["!all"] else found

    def note(self, name, **fields):
        self.nodes[name]["maintenance"] = json.dumps(json.loads(self.nodes[name]["maintenance"]) | fields)

    def finish(self, name):
        self._require(self.task("cluster", "maintenance.finish", name))
        self.nodes[name]["cordon"] = None

    def refusal(self):
        with pytest.raises(AssertionError) as refused:
            self.batches()
        return str(refused.value)


def work_of(host):
    return [change.description for change in slots.DRIFT.get(host).changes]


PACKAGE = [Key("libc6", "1", "2")]
UNSURE = "reboot: if the packages or your tasks then need it"
WORK = {
    "nothing": ("if_needed", {}, []),
    "always": ("always", {}, ["reboot: kube_maintenance_reboot is always"]),
    "the system asks": ("if_needed", {"reboot": "a new kernel"}, ["reboot: a new kernel"]),
    "never": ("never", {"reboot": "a new kernel"}, []),
    "YAML's no": (False, {"packages": PACKAGE}, ["upgrade packages: libc6"]),
    "packages": ("if_needed", {"packages": PACKAGE}, ["upgrade packages: libc6", UNSURE]),
}


@rows(("mode", "needs", "expected"), WORK)
def test_a_node_gets_a_drained_turn_only_for_work(mode, needs, expected):
    site = Site("cp1", maintenance_reboot=mode)
    site.needs["cp1"] = turn.Needs("first boot", **needs)
    assert (site.batches(), work_of("cp1")) == (["cp1"] if expected else [], expected)
    assert bool(slots.DRIFT.get("cp1").drain) == bool(expected) == bool(site.nodes["cp1"]["maintenance"])


def test_a_turn_of_maintenance_converges_nothing():
    site = Site(kubelet_config={"maxPods": 9}, **ALWAYS)
    site.check_mode = True
    assert site.schedule()["order"]["afterwards"] == ["!all"]
    assert site.task("guard", "arm", "w1")["resources"] == []


@pytest.mark.parametrize("seed", range(8))
def test_a_round_that_is_cut_anywhere_reboots_each_node_once(seed):
    draw, site, reboots = random.Random(seed), Site("cp1 w1 w2 w3", **ALWAYS), []

    def steps():
        for host in " ".join(site.batches()).split():
            site.nodes[host]["cordon"] = "mark"
            yield
            if slots.DRIFT.get(host).maintenance.may_reboot:
                site.note(host, state="rebooting", boot=site.needs[host].boot)
                yield
                reboots.append(host)
                site.needs[host] = turn.Needs(f"boot {len(reboots)}")
                yield
            site.nodes[host]["cordon"] = None
            yield
            site.finish(host)

    while any(draw.random() < 0.2 for _ in steps()):
        pass
    assert sorted(reboots) == sorted(site.nodes)
    assert len(site.batches()) == 4, "the next round is a new one"


def unfinished():
    site = Site(**ALWAYS)
    site.batches()
    site.finish("w1")
    return site


def test_a_drained_node_goes_first():
    site = unfinished()
    site.nodes["cp1"]["cordon"] = "mark"
    assert site.batches() == ["cp1", "w2"]


def test_a_round_is_not_resumed_for_other_work_or_after_a_week():
    site = unfinished()
    site.variables["w1"]["kube_maintenance_packages"] = True
    assert site.batches() == ["w1", "cp1", "w2"]
    site = unfinished()
    for name in site.nodes:
        site.note(name, round=int(time.time()) - 8 * 86400)
    assert site.batches() == ["w1", "cp1", "w2"]


def test_no_batch_spans_two_domains_and_a_worker_without_one_is_refused():
    site = Site("cp1 w1 w2 w3 w4 w5 w6", rollout_domain="rack", rollout_batch=2, **ALWAYS)
    assert "w1, w2, w3, w4, w5 and 1 more: kube_rollout_domain: this Node has no label rack" in site.refusal()
    for number, rack in enumerate("ababab", 1):
        site.variables[f"w{number}"]["kube_node_labels"] = {"rack": rack}
    assert site.batches() == ["w1", "cp1", "w3 w5", "w2 w4", "w6"]


def test_only_the_named_hosts_leave_or_return():
    site = Site(maintenance_out="w2", **ALWAYS)
    assert (site.batches(), work_of("w2")) == (["w2"], ["it stays cordoned"])
    site = Site(**ALWAYS)
    site.nodes["w1"].update(OUT_OF_SERVICE)
    assert site.batches() == ["w2", "cp1"]
    for variables in site.variables.values():
        variables["kube_maintenance_back"] = ["w1", "w2"]
    assert site.batches() == ["w1"]


UNCORDONED_BY_HAND = {
    "a round": (ALWAYS, ["w1", "cp1", "cp2", "cp3"]),
    "another repair": ({"maintenance_out": "w1"}, ["w1"]),
    "the repair of another control plane": ({"maintenance_out": "cp2"}, ["cp2"]),
    "its return, for the tasks that are due": ({"maintenance_back": "w1"}, ["w1"]),
}


@rows(("variables", "turns"), UNCORDONED_BY_HAND)
def test_the_mark_of_a_repair_holds_nothing_back_without_its_cordon(variables, turns):
    site = Site("cp1 cp2 cp3 w1", **variables)
    site.nodes["w1"]["cordon"] = site.nodes["cp3"]["cordon"] = "repair"
    assert sorted(site.batches()) == sorted(turns)


def of_three(site):
    site.nodes["cp3"].update(OUT_OF_SERVICE)


def interrupted(site):
    site.hosts["w1"].enrolment["guard"] = {"owner": "elsewhere/1", "restored": None, "maintenance": False}


def blank(site):
    site.hosts["w1"] = machine("w1")


def from_the_future(site):
    site.nodes["w1"]["maintenance"] = '{"format": 2}'


REFUSED = {
    "a second control plane": (of_three, ALWAYS, "With cp3 out of service, the 3 control planes cannot spare"),
    "two control planes out": (None, {"maintenance_out": "cp1,cp2"}, "With cp1, cp2 out of service"),
    "an unfinished change": (interrupted, {}, "w1: A change by the run elsewhere/1 has not finished"),
    "a blank host": (blank, {}, "w1: This host is not a node"),
    "a newer format": (from_the_future, {}, "is from a newer release"),
    "a misspelt host": (None, {"maintenance_out": "w7"}, "kube_maintenance_out: w7 is not a node of this run"),
    "both ways": (None, {"maintenance_out": "w1", "maintenance_back": "w1"}, "w1 is in both"),
    "no such file": (None, {"after_node_tasks": "/nowhere.yml"}, "/nowhere.yml is not a file on the controller"),
    "a gate without a kind": (None, {"cluster_gates": [{"api_version": "v1", "that": "a"}]}, "A gate lacks kind"),
}


@rows(("prepare", "variables", "message"), REFUSED)
def test_what_is_refused(prepare, variables, message):
    site = Site("cp1 cp2 cp3 w1", **variables)
    if prepare:
        prepare(site)
    assert message in site.refusal()


@pytest.mark.parametrize(
    ("size", "in_use", "pays"), [(300, 100, True), (300, 250, False), (20, 1, False), (300, 0, False)]
)
def test_defragmenting_pays_for_a_third_of_a_large_file(size, in_use, pays):
    assert defragment.pays(Status(1, False, size=size << 20, size_in_use=in_use << 20)) == pays


def test_an_approved_round_resumes_and_takes_no_other_package_or_reboot():
    def site(**needs):
        found = Site(maintenance_packages=True)
        found.needs |= {host: turn.Needs("first boot", **own) for host, own in needs.items()}
        return found

    check = site(w1={"packages": PACKAGE}, w2={"packages": PACKAGE})
    check.check_mode = True
    plan = approvals.report_of(check)
    rest = site(w1={"reboot": "the packages need it"}, w2={"packages": PACKAGE})
    rest.nodes["w1"]["cordon"] = "an earlier run"
    assert approvals.refusal(rest, plan) is None
    newer = site(w1={"packages": [Key("libc6", "1", "3")]}, cp1={"reboot": "a new kernel"})
    assert "w1: Not in the plan: package: libc6 to 3" in (found := approvals.refusal(newer, plan))
    assert "cp1: Not in the plan: restart: host" in found
