"""python -m baselines.benchmark references | plateau | tune SUITE | store SUITE | forget SUITE

`references` races the reference drivers. Copy the normalising scores that it writes to
baselines/results into tasks.toml, which a test checks. `plateau` tests why evolution stops at 18
points. `tune` and `store` do only what has not been done, and may be followed by the names of
baselines. `forget` deletes a suite's stored runs.
"""

import sys

from baselines.benchmark.plateau import plateau
from baselines.benchmark.storing import forget, references, store
from baselines.benchmark.tuning import tune

if __name__ == "__main__":
    jobs = {each.__name__: each for each in (references, plateau, tune, store, forget)}
    if not sys.argv[1:] or sys.argv[1] not in jobs:
        sys.exit(__doc__)
    jobs[sys.argv[1]](*sys.argv[2:])
