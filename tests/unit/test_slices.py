import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import slices
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings.variables import Settings

SLICED = {"awx_workflow_job_name": "join", "awx_job_template_name": "join"}


@pytest.mark.parametrize(
    ("given", "variables", "is_slice"),
    [
        (None, {}, False),
        (None, {"awx_job_template_name": "join"}, False),
        (None, {**SLICED, "awx_workflow_job_name": "plan and apply"}, False),
        (None, SLICED, True),
        (False, SLICED, False),
        (True, {}, True),
    ],
)
def test_the_variable_decides_and_else_the_names_that_awx_gives(given, variables, is_slice):
    assert bool(slices.evidence(Settings(inventory_is_slice=given), variables)) == is_slice


@pytest.mark.parametrize("name", ["bootstrap", "upgrade", "reset", "bundle", "kubeadm"])
def test_what_needs_the_whole_inventory_refuses_and_says_how_to_overrule_a_guess(name):
    with pytest.raises(KubeError, match=f"{name} needs the whole inventory.*set kube_inventory_is_slice to false"):
        slices.require_whole(name, slices.evidence(Settings(), SLICED))
