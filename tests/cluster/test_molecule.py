"""Every playbook is in a molecule scenario: check, converge, verify, and idempotence where a second run has no work."""

from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def test_scenario(lab, molecule_scenario):
    assert molecule_scenario.test().returncode == 0


def test_every_playbook_is_in_a_scenario():
    scenarios = "".join(path.read_text() for path in CHECKOUT.glob("molecule/*/*.yml"))
    playbooks = [f"baremetal.kube.{path.stem}" for path in CHECKOUT.glob("playbooks/*.yml")]
    assert playbooks
    assert [name for name in playbooks if name not in scenarios] == []
