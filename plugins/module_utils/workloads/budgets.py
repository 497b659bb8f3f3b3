"""Disruption budgets: which pods they cover, and how many of those they could ever let go."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from ..clients.client import Json
from .fate import YIELDS


def requirements(labels: Mapping[str, str]) -> list[Json]:
    return [{"key": key, "operator": "In", "values": [value]} for key, value in labels.items()]


class Budget:
    def __init__(self, found: Json) -> None:
        metadata, spec, status = found["metadata"], found.get("spec", {}), found.get("status", {})
        self.namespace: str = metadata["namespace"]
        self.title = f"{self.namespace}/{metadata['name']}"
        selector = spec.get("selector")
        # An empty selector covers its whole namespace, and a null one nothing.
        self.selector: list[Json] | None = None
        if selector is not None:
            self.selector = requirements(selector.get("matchLabels", {})) + selector.get("matchExpressions", [])
        # The operator of a database or a storage system changes its budgets when it sees a cordon.
        self.may_yield = bool(metadata.get("ownerReferences")) or metadata.get("annotations", {}).get(YIELDS) == "true"
        self.frees_unready = spec.get("unhealthyPodEvictionPolicy") == "AlwaysAllow"
        self._least, self._most_down = spec.get("minAvailable"), spec.get("maxUnavailable")
        is_current = status.get("observedGeneration", 0) >= metadata.get("generation", 0)
        self.allows_now = is_current and status.get("disruptionsAllowed", 0) > 0
        self.is_met = status.get("currentHealthy", 0) >= status.get("desiredHealthy", 0) > 0
        self._expected: int = status.get("expectedPods", 0) if is_current else 0
        # The pods that it has when all is well, and the replicas that their controllers ask for.
        self.pods = self.scale = 0

    def covers(self, labels: Mapping[str, str]) -> bool:
        return self.selector is not None and all(_holds(each, labels) for each in self.selector)

    @property
    def slack(self) -> int:
        """How many evictions it allows when all its pods are healthy."""
        if isinstance(self._least, int):
            return self.pods - self._least
        scale = self._expected or self.scale
        if not scale or (self._least is None and self._most_down is None):
            # Kubernetes allows nothing where it expects no pod.
            return 0
        needed = _share(self._least, scale) if self._least else max(0, scale - _share(self._most_down, scale))
        return max(self.pods, scale) - needed


def _share(amount: int | str, whole: int) -> int:
    """A percentage is rounded up."""
    return amount if isinstance(amount, int) else -(-int(amount.rstrip("%")) * whole // 100)


def _holds(requirement: Json, labels: Mapping[str, str]) -> bool:
    operator, value = requirement["operator"], labels.get(requirement["key"])
    if operator in ("In", "NotIn"):
        return (value in requirement.get("values", ())) == bool(operator == "In")
    return (value is not None) == bool(operator == "Exists")


class Budgets:
    """Each is filed under its rarest requirement, so that a pod is compared with few of its namespace's."""

    def __init__(self, budgets: Iterable[Budget]) -> None:
        choices = {budget: _entries(budget) for budget in budgets}
        uses = Counter(entry for options in choices.values() for entries in options for entry in entries)
        self._filed: dict[tuple[str, ...], list[Budget]] = defaultdict(list)
        for budget, options in choices.items():
            for entry in min(options, key=lambda entries: sum(map(uses.__getitem__, entries))):
                self._filed[entry].append(budget)

    def covering(self, namespace: str, labels: Mapping[str, str]) -> tuple[Budget, ...]:
        entries = [
            (namespace,),
            *((namespace, key) for key in labels),
            *((namespace, *each) for each in labels.items()),
        ]
        return tuple(budget for entry in entries for budget in self._filed.get(entry, ()) if budget.covers(labels))


def _entries(budget: Budget) -> list[set[tuple[str, ...]]]:
    """Each pod of the budget has one entry of each set."""
    found: list[set[tuple[str, ...]]] = []
    for each in budget.selector or ():
        if each["operator"] == "In":
            found.append({(budget.namespace, each["key"], value) for value in each.get("values", ())})
        elif each["operator"] == "Exists":
            found.append({(budget.namespace, each["key"])})
    return found or [{(budget.namespace,)}]
