"""Generated documents for property tests. Every run draws the same examples; FUZZ_EXAMPLES asks for more."""

import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

seeded = settings(
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", "100")),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

_WORDS = "on y No null ~ << = - 0 01 1e3 0o7 0x1f 1_000 12:30 2024-01-01 .inf *a &a !a a/b a.b ~0 # --- \\e \\"
TRICKY = [*_WORDS.split(), "", " ", "a: b", "\x1b", "\x7f", "\x85", "\u2028", "\ufeff", "\r\n", '"""', "'''", "é😀"]
texts = st.sampled_from(TRICKY) | st.text(max_size=8)
_scalars = texts | st.booleans() | st.integers(-(2**63), 2**63 - 1)


def _trees(leaves):
    def grow(children):
        return st.lists(children, max_size=3) | st.dictionaries(texts, children, max_size=3)

    return st.recursive(leaves, grow, max_leaves=10)


json_values = _trees(_scalars | st.none() | st.floats(allow_nan=False, allow_infinity=False))
toml_documents = st.dictionaries(
    texts, _trees(_scalars | st.floats() | st.dates() | st.times() | st.datetimes()), max_size=4
)
