"""The table of the kubelet's fields against real kubelets."""

import json
import re
import subprocess

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.versions import parse_version
from ansible_collections.baremetal.kube.plugins.plugin_utils.render.kubeadm import KUBELET_HEADER
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings import kubelet_fields, kubelet_schema
from labkit import programs

LISTS = ("logging.vmodule", "reservedMemory", "shutdownGracePeriodByPodPriority")
# Null is a value of every other type.
DURATION = re.compile(r"(Frequency|(?<!PodGrace)(?<!SoftGrace)Period|CriticalPods|Timeout|Interval|GCAge|TTL)$")


def filled(path):
    """A structure with every key of the table, and one more."""
    if path not in kubelet_schema.STRUCTURES:
        return "1s" if DURATION.search(path) else None
    value = {key: filled(f"{path}.{key}") for key in (*kubelet_schema.STRUCTURES[path], "stranger")}
    return [value] if path in LISTS else value


@pytest.mark.parametrize("version", ["1.33.4", "1.34.3"])
def test_a_kubelet_lacks_exactly_the_fields_that_are_refused(tmp_path, version):
    fields = {name: filled(name) for name in (*kubelet_fields.FIELDS, "stranger")}
    fields |= {"memoryReservationPolicy": "None", "tlsCurvePreferences": [], "defaultPodSysctls": {}}
    (tmp_path / "config.json").write_text(json.dumps(KUBELET_HEADER | fields))
    # It reads its file, and stops at the missing directory before it does anything else.
    flags = [f"--config={tmp_path}/config.json", f"--config-dir={tmp_path}/missing"]
    kubelet = programs.kubernetes(version) / "kubelet"
    done = subprocess.run([kubelet, *flags], capture_output=True, text=True, timeout=60)
    assert f"{tmp_path}/missing" in done.stderr
    unknown = {name.replace("[0]", "") for name in re.findall(r'unknown field \\?"([^"\\]+)', done.stderr)}
    assert unknown == {problem.split()[0] for problem in kubelet_schema.problems(fields, parse_version(version))}
