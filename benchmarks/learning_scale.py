"""CPU time and memory of the classifier alone on many simulated maps, with the default settings.

python benchmarks/learning_scale.py --people 300 --permutations 1000
python benchmarks/learning_scale.py --people 2000
"""

import argparse
import resource
import time
from contextlib import contextmanager

import numpy as np
from learning_cohorts import Scenario

from armsclf.learning import MapSource, PermutationTest, Sample, cross_validate
from armsclf.settings.learning import LearningSettings


class MadeOnDemand:
    """Maps that exist only a block at a time: mixtures of a cohort's features, plus noise."""

    def __init__(self, sources, voxels):
        self.sources, self.shape = sources.astype(np.float32), (len(sources), voxels)

    def __getitem__(self, key):
        rng, width = np.random.default_rng(key[1].start), key[1].stop - key[1].start
        mixing = rng.standard_normal((self.sources.shape[1], width), np.float32)
        return self.sources @ mixing + 8 * rng.random((self.shape[0], width), np.float32)


@contextmanager
def measured(step):
    start = time.process_time()
    yield
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{step}: {time.process_time() - start:.0f} CPU s, peak so far {peak:.2f} GB", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=300)
    parser.add_argument("--voxels", type=int, default=500_000, help="inside the mask")
    parser.add_argument("--permutations", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=LearningSettings().repeats)
    parser.add_argument("--components", default="search")
    arguments = parser.parse_args()

    cohort = Scenario((arguments.people // 2,) * 2).sample(np.random.default_rng(0), effect=1.5)
    (source,) = cohort.sources.values()
    features = MapSource(MadeOnDemand(source.matrix, arguments.voxels))
    sample = Sample({"maps": features}, cohort.target, cohort.covariates)
    settings = LearningSettings(repeats=arguments.repeats, components=arguments.components)
    with measured("Gram matrix"):
        features.portable()
    with measured(f"cross-validation, calibration and {settings.repeats} splits"):
        cv = cross_validate(sample, settings)
    with measured("final model"):
        cv.model()
    if arguments.permutations:
        with measured(f"{arguments.permutations} permutations"):
            PermutationTest(sample, settings, cv.folds).run(range(arguments.permutations))


if __name__ == "__main__":
    main()
