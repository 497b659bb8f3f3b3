"""Shows that the pods of the lab's cluster reach each other. Run it with `labctl run`."""

from labkit import traffic

for source, target, address in traffic.mesh():
    print(f"{source} reached {target} at {address}")
