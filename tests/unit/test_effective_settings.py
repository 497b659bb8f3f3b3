"""What the running kubelet reports, against what was asked."""

from ansible_collections.baremetal.kube.plugins.module_utils.kubelet import effective
from support.tables import assert_only, rows

EFFECTIVE = {
    "more than was asked": ({"a": {"b": 1}}, {"a": {"b": 1, "c": 2}, "d": 3}, None),
    "another value": ({"a": {"b": 1}}, {"a": {"b": 2}}, "a.b should be 1 and is 2"),
    "an unknown key": ({"a": 1}, {}, "not known to this kubelet"),
    "false and zero are left out": ({"a": False, "b": 0, "c": {"d": False}}, {}, None),
    "false against true": ({"a": False}, {"a": True}, "should be false"),
    "zero against a port": ({"readOnlyPort": 0}, {"readOnlyPort": 10255}, "should be 0"),
    "a duration's spelling": ({"a": "90s", "b": "1.5h"}, {"a": "1m30s", "b": "1h30m0s"}, None),
    "a duration in nanoseconds": ({"a": "5s"}, {"a": 5_000_000_000}, None),
    "another duration": ({"a": "5s"}, {"a": "5m0s"}, 'should be "5s"'),
    "zero asks for the default": ({"syncFrequency": "0s"}, {"syncFrequency": "1m0s"}, None),
    "zero asks for no other": ({"syncFrequency": "0s"}, {"syncFrequency": "5s"}, 'should be "0s"'),
    "a default that follows another": (
        {"nodeStatusReportFrequency": "0s"},
        {"nodeStatusReportFrequency": "7s", "nodeStatusUpdateFrequency": "7s"},
        None,
    ),
    "zero is the default": ({"shutdownGracePeriod": "0s"}, {"shutdownGracePeriod": "30s"}, 'should be "0s"'),
    "the first CPU": ({"reservedSystemCPUs": "0"}, {"reservedSystemCPUs": "0-3"}, 'should be "0"'),
    "an empty list": ({"a": []}, {"a": ["kernel.msg*"]}, "should be []"),
    "an empty mapping": ({"a": {}}, {"a": {"cpu": "1"}}, "should be {}"),
    "empty text": ({"a": ""}, {"a": "b"}, 'should be ""'),
    "empty values are left out": ({"a": [], "b": {}, "c": ""}, {}, None),
    "millicores": ({"cpu": "200m"}, {"cpu": "100m"}, 'should be "200m"'),
    "the order of a list": ({"a": [1, 2]}, {"a": [2, 1]}, "should be [1, 2]"),
    "a longer list": ({"a": [1]}, {"a": [1, 2]}, "should be [1]"),
    "defaults inside a list": ({"a": [{"b": 1}]}, {"a": [{"b": 1, "c": 2}]}, None),
}


@rows(("wanted", "found", "difference"), EFFECTIVE)
def test_the_running_kubelet_is_compared_by_meaning(wanted, found, difference):
    assert_only(effective.differences(wanted, found), difference)
