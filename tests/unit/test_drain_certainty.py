"""The forecast on small random clusters, beside a search through all that a scheduler and a drain could do."""

import functools
import random
from collections import Counter

from support.objects import Objects, asking, drained, taint

NODES = ("w1", "w2", "w3")
CASES = 400


class Case:
    def __init__(self, chance):
        self.pools = {node: chance.choice("ab") for node in NODES}
        # Each workload's request, its pool if it has one, and its budget's minAvailable.
        self.workloads = [(chance.randint(1, 2), chance.choice(["a", None, None]), chance.randint(0, 2)) for _ in "xy"]
        self.pods = [
            (number, chance.choice(homes))
            for number, (_, pool, least) in enumerate(self.workloads)
            if (homes := [node for node in NODES if pool in (None, self.pools[node])])
            for _ in range(least + chance.randint(1, 2))
        ]
        self.cpus = {node: self.used(self.pods, node) + chance.randint(0, 3) for node in NODES}
        order = chance.sample(NODES, 3)
        self.batches = chance.choice([[order[:1]], [[node] for node in order], [order[:1], order[1:]]])
        # What keeps pods from a node after its turn.
        self.ends = {node: chance.choice([None, None, None, "cordon", "taint"]) for node in NODES}

    def used(self, pods, node):
        return sum(self.workloads[number][0] for number, home in pods if home == node)

    def forecast(self):
        objects = Objects()
        for node in NODES:
            objects.node(node, {"pool": self.pools[node]}, cpu=self.cpus[node])
        for number, (cpu, pool, least) in enumerate(self.workloads):
            homes, spec = [home for own, home in self.pods if own == number], {"containers": [asking(cpu=cpu)]}
            objects.workload(f"app{number}", *homes, **spec, nodeSelector={"pool": pool} if pool else {})
            objects.budget(f"app{number}", minAvailable=least)
        options = {"cordon": {"stays_cordoned": True}, "taint": {"labels": {}, "taints": [taint("a:NoExecute")]}}
        turns = [[drained(node, **options.get(self.ends[node], {})) for node in batch] for batch in self.batches]
        return [hold["certain"] for each in objects.forecast(turns).drains.values() for hold in each["budgets"]]

    def can_finish(self):
        """A pod whose node is "" is pending."""

        @functools.cache
        def search(done, pods):
            if done == len(self.batches):
                return True
            batch = self.batches[done]
            if not any(home in batch for _, home in pods) and search(done + 1, pods):
                return True
            closed = {*batch, *(node for earlier in self.batches[:done] for node in earlier if self.ends[node])}
            for index, (number, home) in enumerate(pods):
                cpu, pool, least = self.workloads[number]
                targets = [""] if home in batch and sum(own == number and bool(at) for own, at in pods) > least else []
                for node in () if home else set(NODES) - closed:
                    if pool in (None, self.pools[node]) and self.used(pods, node) + cpu <= self.cpus[node]:
                        targets.append(node)
                others = pods[:index] + pods[index + 1 :]
                if any(search(done, tuple(sorted([*others, (number, target)]))) for target in targets):
                    return True
            return False

        return search(0, tuple(sorted(self.pods)))


def test_a_refused_rollout_could_not_have_finished_and_one_with_no_warning_could():
    verdicts = Counter()
    for seed in range(CASES):
        case = Case(random.Random(seed))
        holds = case.forecast()
        verdict = "refused" if any(holds) else "warned" if holds else "clear"
        verdicts[verdict, case.can_finish()] += 1
        assert not verdicts["refused", True], vars(case)
        assert not verdicts["clear", False], vars(case)
    assert min(verdicts["refused", False], verdicts["clear", True]) > CASES / 10
