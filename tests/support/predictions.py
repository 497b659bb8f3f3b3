"""Whether check mode foretold the real run: its texts, in which some values are not known yet, and its evictions."""

import json
import re

UNKNOWN = "(known after apply)"
_DNS = "Deployment kube-system/coredns"


def assert_evictions(check, real):
    """Each drain evicts the pods that the plan named. Any other replaces a pod of another drain, up to its batch."""
    evicted = {}
    for record in real.records:
        host, result = record["host"], record["result"]
        if any(action.startswith("drain ") for action in result.get("actions") or ()):
            evicted[host] = _compared(_row(real, host)["evicted"], real)
        elif host in evicted and result.get("turn") == "confirmed":
            planned = _row(check, host)
            assert planned["evicted"] == []
            predicted, own = _compared(planned["drain"]["evictions"], real), evicted[host]
            assert predicted.items() <= own.items(), f"{host} kept {predicted.keys() - own.keys()}"
            moved = {workload for other, pods in evicted.items() if other != host for workload in pods.values()}
            others = {pod for pod, workload in own.items() if pod not in predicted and workload not in moved}
            assert not others, f"{host} lost {others} unasked"
    assert {host for rows in _reports(real) for host, row in rows.items() if row.get("evicted")} <= set(evicted)


def _reports(run):
    """The role `turn` makes a report for each batch."""
    return (record["result"]["report"]["nodes"] for record in run.records if "report" in record["result"])


def _row(run, host):
    return next(rows[host] for rows in _reports(run) if host in rows)


def _compared(evictions, run):
    """kubeadm replaces the pods of CoreDNS in an upgrade, so there they are left out."""
    is_upgrade = any(action.startswith("upgrade to ") for _, action in run.actions)
    return {each["pod"]: each["workload"] for each in evictions if not (is_upgrade and each["workload"] == _DNS)}


def foretells(predicted, real):
    """Everything but the unknown values must be the same."""
    if UNKNOWN not in predicted:
        return predicted == real
    if predicted.strip() == UNKNOWN:
        return bool(real.strip())
    try:
        documents = json.loads(predicted), json.loads(real)
    except ValueError:
        return _fits_text(predicted, real)
    return _fits(*documents)


def _fits_text(predicted, real):
    """An unknown value ends with its line."""
    return bool(re.fullmatch(".+".join(map(re.escape, predicted.split(UNKNOWN))), real))


def _fits(predicted, real):
    if predicted == UNKNOWN:
        return True
    if type(predicted) is not type(real):
        return False
    if isinstance(predicted, dict):
        return predicted.keys() == real.keys() and all(_fits(predicted[key], real[key]) for key in real)
    if isinstance(predicted, list):
        # One unknown item stands for several, as one unknown pod CIDR does for that of each family.
        if len(predicted) == 1 and UNKNOWN in json.dumps(predicted):
            return bool(real) and all(_fits(predicted[0], item) for item in real)
        return len(predicted) == len(real) and all(map(_fits, predicted, real))
    return _fits_text(predicted, real) if isinstance(predicted, str) else predicted == real
