"""What a gate says that it saw."""

from ansible_collections.baremetal.kube.plugins.plugin_utils import conditions
from support.tables import rows

STORE = {"status": {"health": "WARN", "up": 2, "conditions": [{"type": "Ready", "status": "False"}], "log": "x" * 300}}
SEEN = {
    "true": ("status.up == `2`", None),
    "a field": ("status.health == 'OK'", 'is not true, as status.health is "WARN"'),
    "two": ("status.up > `2` && !status.gone", "is not true, as status.up is 2, status.gone is null"),
    "a filter": ("status.conditions[?type=='Ready'].status | [0] == 'True'", "is not true, as "),
    "long": ("status.log == ''", "is not true, as status.log is a value of 302 characters"),
    "a wrong type": ("length(status.gone) > `0`", "cannot be evaluated: In function length()"),
}


@rows(("query", "said"), SEEN)
def test_a_condition_says_what_it_saw(query, said):
    found = conditions.fault(query, STORE)
    assert found.startswith(f"{query} {said}") if said else found is None


def test_a_condition_after_a_pipe_shows_the_value_that_it_compared():
    assert conditions.fault(SEEN["a filter"][0], STORE).endswith('status.conditions.status is "False"')


def test_nothing_of_a_secret_is_shown():
    for query in ("data.key == 'a'", "abs(data.key)"):
        assert "c2VjcmV0" not in conditions.fault(query, {"data": {"key": "c2VjcmV0"}}, is_secret=True)
