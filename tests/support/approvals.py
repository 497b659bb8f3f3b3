"""Check runs whose reports are approved, and the runs that are held to them."""

import json

from support import probes
from support.controller import Controller, machine

BASE = {"cni": "external", "api_endpoint": probes.ENDPOINT}


def cluster(workers=("w1", "w2"), blank=(), changes=None, **options):
    """A converged control plane, live workers and blank hosts."""
    hosts = {name: machine(name, probes.member) for name in ("cp1", *workers)}
    head = hosts["cp1"]
    head.enrolment["administered"] = probes.live(nodes={name: host.enrolment["node"] for name, host in hosts.items()})
    head.enrolment["record"]["parts"] = probes.plan(head.host, head.enrolment, control_plane=True, **BASE).enrolled()[
        "parts"
    ]
    controller = Controller(hosts | {name: machine(name) for name in blank}, **BASE | options)
    controller.changes = changes or {}
    return controller


def report_of(controller):
    """Make a check run, and return its report as it comes back from a file."""
    order = controller.schedule()
    assert not order.get("failed"), order["msg"]
    for host in (host for host in order["order"]["turns"] if host in controller.hosts):
        controller.task("guard", "arm", host)
        controller.task("guard", "confirm", host)
    return json.loads(json.dumps(controller.task("report", "finished")["report"]))


def bind(controller, plan):
    controller.check_mode = False
    for variables in controller.variables.values():
        variables["kube_approved_plan"] = plan
    return controller


def refusal(controller, plan):
    """Return why a real run with this plan stops before its first change, or None."""
    try:
        return bind(controller, plan).schedule().get("msg")
    except AssertionError as error:
        return str(error)
