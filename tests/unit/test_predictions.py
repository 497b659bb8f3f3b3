"""The comparison of check mode with the real run excuses an unknown value, and nothing around it."""

import pytest
from support.predictions import UNKNOWN, foretells

TEXT = f"token: {UNKNOWN}\nport: 1\n"
JSON = f'{{"mtu": 1500, "ranges": [{{"subnet": "{UNKNOWN}"}}]}}'
CASES = {
    "the same text": ("a\n", "a\n", True),
    "another text": ("a\n", "b\n", False),
    "a wholly unknown text": (f"{UNKNOWN}\n", "a\nb\n", True),
    "an unknown value": (TEXT, "token: x\nport: 1\n", True),
    "another value beside it": (TEXT, "token: x\nport: 2\n", False),
    "one more line after it": (TEXT, "token: x\nmore: y\nport: 1\n", False),
    "no value": (TEXT, "token: \nport: 1\n", False),
    "two items for an unknown one": (JSON, '{"mtu": 1500, "ranges": [{"subnet": "a"}, {"subnet": "b"}]}', True),
    "no item": (JSON, '{"mtu": 1500, "ranges": []}', False),
    "one more key in an item": (JSON, '{"mtu": 1500, "ranges": [{"subnet": "a", "gateway": "b"}]}', False),
    "another value in JSON": (JSON, '{"mtu": 1400, "ranges": [{"subnet": "a"}]}', False),
}


@pytest.mark.parametrize(("predicted", "real", "expected"), CASES.values(), ids=CASES)
def test_foretells(predicted, real, expected):
    assert foretells(predicted, real) is expected
