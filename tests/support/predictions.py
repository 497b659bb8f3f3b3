"""Whether a text from check mode, in which some values are not known yet, foretold the real one."""

import json
import re

UNKNOWN = "(known after apply)"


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
