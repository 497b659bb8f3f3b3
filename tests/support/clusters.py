"""Hands tests the clusters that they ask for, and makes each only once in a session.

A test names a cluster by its recipe: a function of this store that makes the cluster and returns nothing.
"""

from labkit import traffic
from labkit.traffic import eventually, get, kubectl
from support.site import Site

# kubeadm waits for each new mirror pod, and a kubelet that could not make one tries again only at this interval.
EAGER_KUBELET = {"syncFrequency": "2s"}


class Clusters:
    def __init__(self, lab):
        self.lab = lab
        # Only what this object saved counts, so no cluster is older than the code under test.
        self._saved = set()
        self._failures = {}
        self._lent = None
        self._idle = None

    def get(self, recipe):
        """Return the Site of this cluster: the one that runs unspoilt, else a booted copy, else a new one."""
        is_idle = self._idle == (recipe, self._boots())
        self._idle = self._lent = None
        if not is_idle and recipe in self._saved:
            self.lab.boot(_name(recipe))
        elif not is_idle:
            self._make(recipe)
        self._idle, self._lent = None, recipe
        return Site(self.lab)

    def keep(self, recipe):
        """Say that the lab now holds what this recipe makes, so that it need not run. Change nothing after this."""
        if recipe not in self._saved and all(self._boots().values()):
            self.lab.save(_name(recipe))
            self._saved.add(recipe)
        self._idle = (recipe, self._boots())

    def give_back(self):
        """Say that the cluster from `get` is as good as it was, so that the next test may have it."""
        self._idle = (self._lent, self._boots())

    def discard(self, module=None):
        """Delete the saved clusters, or those whose recipes are in this module."""
        for recipe in [each for each in self._saved if module in (None, each.__module__)]:
            self.lab.discard(_name(recipe))
            self._saved.remove(recipe)

    def _make(self, recipe):
        if recipe in self._failures:
            raise AssertionError(f"The recipe {recipe.__name__} failed earlier.") from self._failures[recipe]
        try:
            recipe(self)
        except Exception as error:
            self._failures[recipe] = error
            raise
        self.keep(recipe)

    def _boots(self):
        return {host: self.lab.boot_id(host) for host in self.lab.names()}


def _name(recipe):
    return f"{recipe.__module__}.{recipe.__name__}"


def dual_stack(clusters):
    """One control plane and two workers, with the lab's settings."""
    Site(clusters.lab, control_planes=1, workers=2).play("bootstrap")


def move_past_used_pod_cidrs():
    """Have the next Node get a pod CIDR that none had. After a boot the controller gives out the lowest free one."""
    traffic.apply({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "placeholder"}})

    def has_one():
        assert "podCIDR" in get("node", "placeholder")["spec"]

    eventually(has_one)
    kubectl("delete", "node", "placeholder")
