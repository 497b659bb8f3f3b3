"""Tags narrow the plan, and not the tasks."""

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.resources import steps
from ansible_collections.baremetal.kube.plugins.module_utils.resources.order import ORDER
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import tags
from support.controller import live_cluster
from support.tables import rows

ALL = " ".join(sorted(tags.COMPONENTS))
CHOSEN = {
    "none given": ("all", "", ALL),
    "two": ("cni host", "", "cni host"),
    "one skipped": ("all", "addons", ALL.removeprefix("addons ")),
    "beside a tag of another play": ("cni storage", "", "cni"),
    "the operator's tag on the import": ("cni own", "", ALL),
}


@rows(("only", "skipped", "expected"), CHOSEN)
def test_the_components_of_a_run(only, skipped, expected):
    assert " ".join(sorted(tags.chosen(only.split(), skipped.split(), ["own", *tags.COMPONENTS]))) == expected


def test_each_resource_has_a_tag():
    assert [each.name for each in ORDER if not tags.covers(tags.COMPONENTS, each.name, each.role)] == []


def tagged(controller, *names):
    for variables in controller.variables.values():
        variables["ansible_run_tags"] = list(names)
    return controller


def test_a_narrowed_run_inspects_only_its_components_and_their_binaries():
    controller, asked = tagged(live_cluster("w1"), "containerd"), {}
    answer = controller._answer

    def noting(host, step, request):
        if step is steps.inspect:
            asked[host] = request.configs
        return answer(host, step, request)

    controller._answer = noting
    controller.schedule()
    assert [list(configs) for configs in asked.values()] == [["binaries", "containerd"]] * 2
    assert [each.name for each in asked["w1"]["binaries"].artifacts] == ["containerd", "runc"]


@pytest.mark.parametrize(
    ("options", "message"), [({"blank": ["w2"]}, "w2 must be enrolled"), ({"flow": "upgrade"}, "cannot be narrowed")]
)
def test_what_takes_every_component_is_refused(options, message):
    assert message in tagged(live_cluster("w1", **options), "host").preflight()["msg"]


def test_an_interrupted_turn_is_not_finished_by_halves():
    controller = tagged(live_cluster("w1"), "kubelet")
    controller.hosts["w1"].enrolment["guard"] = {"owner": "elsewhere/1", "restored": None}
    assert "w1: An earlier run was interrupted here" in controller.schedule()["msg"]
