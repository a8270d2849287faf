"""How often the permutation test gives p <= 0.05, with no effect and with a planted one.

python -m benchmarks.learning_validity --null 1000 --planted 100 --derivatives OUT

OUT holds the maps of ixi70. Rows on real data need ARMSCLF_TEST_DATA, and are left out without it.
"""

import argparse
import os
import re
import time
from functools import partial

from armsclf.learning import permutations
from benchmarks.learning_cohorts import SCENARIOS, real_maps, real_table

EFFECT = 2.5


def share(scenario, seeds, effect, people):
    if not seeds:
        return "not run"
    rate = sum(scenario.rejects(seed, effect, people) for seed in seeds) / len(seeds)
    return f"{rate:.1%} ± {(rate * (1 - rate) / len(seeds)) ** 0.5:.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--null", type=int, default=1000, help="cohorts with no effect")
    parser.add_argument("--planted", type=int, default=100, help="cohorts with a planted effect")
    parser.add_argument("--derivatives")
    parser.add_argument("--only", default="", help="a regular expression for the names of rows")
    parser.add_argument("--no-squares", action="store_true", help="model labels by linear terms alone")
    arguments = parser.parse_args()
    if arguments.no_squares:
        permutations.outcome_likelihood = partial(permutations.outcome_likelihood, squares=False)

    sources = {"simulated": None}
    if data := os.environ.get("ARMSCLF_TEST_DATA"):
        sources["table"] = real_table(data)[0]
        if arguments.derivatives:
            sources["maps"] = real_maps(arguments.derivatives, data)[0]

    print(f"Share of cohorts with p <= 0.05 ± its standard error ({arguments.null} and {arguments.planted})")
    for name, scenario in SCENARIOS.items():
        if scenario.source in sources and re.search(arguments.only, name):
            start, people = time.process_time(), sources[scenario.source]
            null = share(scenario, range(arguments.null), 0, people)
            planted = share(scenario, range(arguments.planted), EFFECT, people)
            seconds = time.process_time() - start
            print(f"{name:45} no effect {null:14} planted {planted:14} {seconds:.0f} CPU s", flush=True)


if __name__ == "__main__":
    main()
