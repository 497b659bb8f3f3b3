"""Check runs whose reports are approved, and the runs that are held to them."""

import json

from support.controller import live_cluster


def cluster(workers=("w1", "w2"), blank=(), changes=None, **options):
    controller = live_cluster(*workers, blank=blank, **options)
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
