"""How the forecast of drains grows with the cluster. It needs no lab."""

import functools
import gc
import json
import time
import tracemalloc

from bench.measure import Row, Sample
from support.objects import fleet

FEW, MANY = 500, 5000
# Ten, and a fifth more for the noise of a measurement.
LINEAR = 12


def growth(bench):
    for kind, is_full in (("with room to spare", False), ("with no room for its largest pods", True)):
        few, many = (_served(*fleet(size, is_full)) for size in (FEW, MANY))
        # The generated objects stand for the API server's, so no collection is to walk them.
        gc.freeze()
        short, long = bench.alternate(few=functools.partial(_timed, *few), many=functools.partial(_timed, *many))
        ratio = long.seconds / short.seconds
        figures = (f"{long.seconds:.1f} s", f"{FEW} nodes: {short.seconds:.2f} s", f"{ratio:.1f}x")
        work = f"Forecast for {MANY:,} nodes and {len(many[0].lists['pods']):,} pods, {kind}"
        yield Row(work, *figures, f"at most {LINEAR}x", ratio <= LINEAR)
    requests = [len(objects.requests) for objects, _ in (few, many)]
    yield Row("Its requests", f"{requests[1]}, for {len(set(many[0].requests))} lists", f"{FEW} nodes: {requests[0]}")
    small, large = _peak(*few), _peak(*many)
    figures = (f"{large:.0f} MiB", f"{FEW} nodes: {small:.0f} MiB", f"{large / small:.1f}x")
    yield Row("Its peak memory", *figures, f"at most {LINEAR}x", large / small <= LINEAR)


def _served(objects, batches):
    """Have each page parsed from its text, as a client does."""
    get, texts = objects.get, {}

    def parsed(path, query, timeout):
        page, key = get(path, query, timeout), (path, query.get("continue"))
        if key not in texts:
            texts[key] = json.dumps(page)
        return json.loads(texts[key])

    objects.get = parsed
    objects.forecast(batches)
    return objects, batches


def _timed(objects, batches):
    """Processor time, which other work on the machine disturbs least."""
    objects.requests.clear()
    gc.collect()
    started = time.process_time()
    objects.forecast(batches)
    return Sample(time.process_time() - started)


def _peak(objects, batches):
    tracemalloc.start()
    objects.forecast(batches)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / (1 << 20)
