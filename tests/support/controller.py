"""Runs the collection's actions as the playbooks' tasks do, with what the hosts would answer in place of hosts."""

import time
from types import SimpleNamespace
from unittest import mock

from ansible.errors import AnsibleActionFail
from ansible.parsing.dataloader import DataLoader
from ansible.playbook.play import Play
from ansible.playbook.task import Task
from ansible.template import Templar
from ansible_collections.baremetal.kube.plugins.action import cluster, guard, plan, probe, report
from ansible_collections.baremetal.kube.plugins.module_utils import probe as probing
from ansible_collections.baremetal.kube.plugins.module_utils.cluster import sync
from ansible_collections.baremetal.kube.plugins.module_utils.model import codec
from ansible_collections.baremetal.kube.plugins.module_utils.model.observed import Observed
from ansible_collections.baremetal.kube.plugins.module_utils.resources import steps
from ansible_collections.baremetal.kube.plugins.module_utils.workloads import forecast
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan.cluster import CONTROL_PLANES, WORKERS
from support import probes
from support.objects import Objects

ACTIONS = {"probe": probe, "plan": plan, "cluster": cluster, "guard": guard, "report": report}


def machine(name, enrolment=probes.blank, **found):
    """What the host of this name answers. Its last digits decide its address."""
    ip, own = f"10.0.{name[0] == 'w':d}.{name.lstrip('cpw')}", {"hostname": name, "machine_id": f"id-{name}"}
    facts = probes.host(addresses=[probes.address(f"{ip}/16")], **own)
    if enrolment is probes.member:
        action = "init" if name[0] == "c" else "join"
        node = probes.node(machine_id=own["machine_id"], ips=[ip], control_plane=name[0] == "c")
        found = {"record": probes.record(action, name=name, address=ip), "name": name, "node": node, **found}
    return Observed(facts, enrolment(**own | found))


class Controller:
    """`calls` has the host and the step of each call. `changes` has what a host's inspection finds."""

    def __init__(self, hosts, flow="bootstrap", check_mode=True, **variables):
        self.hosts, self.flow, self.check_mode = hosts, flow, check_mode
        self.variables = {host: {f"kube_{name}": value for name, value in variables.items()} for host in hosts}
        self.changes, self.calls = {}, []
        # What the cluster lists.
        self.objects = Objects()
        self._groups = {
            CONTROL_PLANES: [host for host in hosts if host[0] == "c"],
            WORKERS: [host for host in hosts if host[0] == "w"],
        }

    def task(self, action, step, host=None, **options):
        """Return the task's result. With no host, it runs once."""
        task = Task()
        task.name, task.action, task.args = step, action, {"step": step, **options}
        task.check_mode, task.run_once = self.check_mode, host is None
        host = host or next(iter(self.hosts))
        connection, loader = SimpleNamespace(_shell=SimpleNamespace(tmpdir=None)), DataLoader()
        module = ACTIONS[action].ActionModule(task, connection, None, loader, Templar(loader), None)
        module.call = lambda step, request, *_: self._answer(host, step, request)
        try:
            with mock.patch.object(Task, "get_play", Play):
                return module.run(task_vars={**self._variables_of(host), "_kube_in_turn": action == "guard"})
        except AnsibleActionFail as failure:
            # The name before ansible-core 2.19 is the second.
            return getattr(failure, "result_contribution", None) or failure.result

    def _variables_of(self, host):
        names = list(self.hosts)
        return {
            **self.variables[host],
            **dict.fromkeys(("ansible_play_batch", "ansible_play_hosts", "ansible_play_hosts_all"), names),
            "_kube_flow": self.flow,
            "inventory_hostname": host,
            "groups": self._groups,
            "group_names": [group for group, members in self._groups.items() if host in members],
            "hostvars": self.variables,
        }

    def _answer(self, host, step, request):
        self.calls.append((host, step))
        request = codec.decode(codec.encode(request))
        if step is steps.inspect:
            return steps.Inspection(list(request.configs), self.changes.get(host, []), {}, {}, 0)
        if step is forecast.foresee:
            return codec.decode(codec.encode(self.objects.forecast(request.batches)))
        self.hosts[host].host["time"] = time.time()
        answers = {probing.whole: self.hosts[host], sync.compare: sync.Synced()}
        return codec.decode(codec.encode(answers[step]))

    def preflight(self):
        """Run the tasks of the role `plan`."""
        for host in self.hosts:
            self._require(self.task("probe", "facts", host))
        self._require(self.task("plan", "survey", outsiders=[]))
        for host in self.hosts:
            self._require(self.task("plan", "host_plan", host))
        return self.task("plan", "preflight")

    def schedule(self):
        """Run the first play."""
        self._require(self.preflight())
        for host in self.hosts:
            self._require(self.task("probe", "inspection", host))
        return self.task("cluster", "schedule")

    def _require(self, result):
        assert not result.get("failed"), result["msg"]


def live_cluster(*workers, blank=(), **options):
    """One control plane, live workers and blank hosts, on another CNI."""
    hosts = {name: machine(name, probes.member) for name in ("cp1", *workers)}
    seen = probes.live(nodes={name: host.enrolment["node"] for name, host in hosts.items()})
    hosts["cp1"].enrolment["administered"] = seen
    hosts |= {name: machine(name) for name in blank}
    controller = Controller(hosts, cni="external", api_endpoint=probes.ENDPOINT, **options)
    as_planned = probes.plan(
        hosts["cp1"].host, hosts["cp1"].enrolment, control_plane=True, cni="external", api_endpoint=probes.ENDPOINT
    )
    hosts["cp1"].enrolment["record"]["parts"] = as_planned.enrolled()["parts"]
    return controller
