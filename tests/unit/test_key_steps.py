"""However a change of the encryption key is cut and whatever is asked next, every API server reads every Secret."""

import itertools
import random

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils import paths
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.kubeadm import ring
from ansible_collections.baremetal.kube.plugins.module_utils.kubeadm.ring import PLAIN
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import encryption
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan.encryption import NEW, HostKeys


class Model:
    """Each host has the ring of its file, and the one that its API server runs with."""

    def __init__(self, size, first):
        self.files = {f"cp{number}": [first] for number in range(size)}
        self.running, self.pending, self.stored, self._numbers = dict(self.files), set(), {first}, itertools.count(2)

    def steps(self, wanted, rotates=False):
        hosts = {host: HostKeys(host, names, host in self.pending, wanted) for host, names in self.files.items()}
        return encryption.steps(hosts, "cp0", rotates)

    def moments(self, steps):
        """Yield at each point at which a run can be cut."""
        new = f"key-{next(self._numbers)}-aa"
        for step in steps:
            if step.kind == "move":
                before, after = (
                    [new if name == NEW else name for name in names] for names in (step.before, step.after)
                )
                assert self.files[step.host] == before
                self.pending.add(step.host)
                self.files[step.host] = after
                yield
                self.running[step.host] = after
                yield
                self.pending.remove(step.host)
            elif step.kind == "rewrite":
                self.stored = {self.running[step.host][0]}
            yield

    def write_and_read(self, chance):
        if chance.random() < 0.3:
            host = chance.choice(sorted(self.files))
            self.running[host] = self.files[host]
        self.stored |= {names[0] for names in self.running.values()}
        assert all(self.stored <= set(names) for names in (*self.running.values(), *self.files.values()))


@pytest.mark.parametrize("size", [1, 2, 3, 5])
def test_no_cut_leaves_a_secret_that_an_api_server_cannot_read(size):
    chance = random.Random(size)
    for _ in range(400):
        model = Model(size, chance.choice([PLAIN, "key-1-aa"]))
        for _ in range(5):
            wanted = chance.choice(["secretbox", "secretbox", "none", None])
            steps = model.steps(wanted, rotates=wanted == "secretbox" and chance.random() < 0.5)
            for _ in itertools.islice(model.moments(steps), chance.randrange(10 * size + 2)):
                model.write_and_read(chance)
        for _ in model.moments(model.steps("secretbox")):
            model.write_and_read(chance)
        (key,) = model.stored
        assert (key != PLAIN, list(model.running.values()), model.steps("secretbox")) == (True, [[key]] * size, [])


@pytest.mark.parametrize(("size", "restarts"), [(1, 2), (3, 8)])
def test_a_rotation_replaces_the_key_with_the_fewest_restarts(size, restarts):
    model = Model(size, "key-1-aa")
    steps = model.steps(None, rotates=True)
    list(model.moments(steps))
    assert (model.stored, sum(step.kind == "move" for step in steps)) == ({"key-2-aa"}, restarts)


@pytest.fixture
def on_disk(monkeypatch, tmp_path):
    monkeypatch.setattr(paths, "STATE_DIR", str(tmp_path))
    monkeypatch.setattr(paths, "ENCRYPTION_CONFIG", str(tmp_path / "encryption.json"))
    return tmp_path / "encryption.json"


def test_restored_data_is_read_with_every_key_that_the_host_has_had(on_disk):
    ring.seed(ring.Seed(None, is_widened=False))
    (first,), second = ring.load(), ring.new_key()
    ring.save([second])
    ring.seed(ring.Seed(None, is_widened=True))
    assert ring.load() == [second, ring.Key(PLAIN), first]
    assert (ring.age(second.name) > ring.age(first.name), on_disk.stat().st_mode & 0o777) == (True, 0o600)


def test_a_file_that_was_edited_is_not_taken_for_a_ring(on_disk):
    ring.begin_plain()
    on_disk.write_text(on_disk.read_text().replace('"secrets"', '"secrets", "configmaps"'))
    with pytest.raises(KubeError, match="is not as the collection writes it"):
        ring.seed(ring.Seed(None, is_widened=False))
