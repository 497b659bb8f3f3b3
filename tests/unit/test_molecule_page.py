"""docs/molecule.md agrees with the scenarios."""

import re

import pytest
import yaml
from tools.specs import CHECKOUT

PAGE = (CHECKOUT / "docs/molecule.md").read_text()


@pytest.mark.parametrize("name", ["molecule.yml", "vars.yml"])
def test_the_page_shows_the_example_as_it_is(name):
    text = (CHECKOUT / "molecule/example/molecule/default" / name).read_text()
    assert text.removeprefix("---\n") in re.findall(r"(?s)```yaml\n(.*?)```", PAGE)


def test_the_page_lists_each_scenario_with_its_workers():
    scenarios = {path.parent.name: yaml.safe_load(path.read_text()) for path in CHECKOUT.glob("molecule/*/vars.yml")}
    listed = {name: int(workers) for name, workers in re.findall(r"(?m)^\| `(\w+)` \| (\d) \|", PAGE)}
    assert listed == {name: variables["scenario_workers"] for name, variables in scenarios.items()}
