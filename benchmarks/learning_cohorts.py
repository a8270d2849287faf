"""Cohorts with a known truth, for the classifier's benchmarks and tests."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd

from armsclf.learning import Classes, MapSource, Numbers, PermutationTest, Sample, Survival, TableSource
from armsclf.learning.folds import deal_splits, site_indices
from armsclf.settings.learning import LearningSettings
from armsclf.stats.permutations import p_values

N_FEATURES = 120
PERMUTATIONS = 39  # p <= 0.05 when at most one of them does as well as the true labels


@dataclass(frozen=True)
class People:
    """Rows of features, and what a planted effect of size 1 adds to a row."""

    rows: np.ndarray
    covariates: pd.DataFrame
    pattern: np.ndarray

    def draw(self, n, rng):
        chosen = rng.choice(len(self.rows), n, replace=False)
        return replace(self, rows=self.rows[chosen], covariates=self.covariates.iloc[chosen])


def simulated_people(n, rng):
    """Features whose SDs fall off like components', with an effect of sex and a curved one of age."""
    age, male = rng.normal(size=n), rng.random(n) < 0.5
    sd = np.arange(1, N_FEATURES + 1) ** -0.5
    rows = rng.normal(size=(n, N_FEATURES))
    rows[:, 0:6] += 0.8 * age[:, None]
    rows[:, 3:9] += 0.3 * age[:, None] ** 2
    rows[:, 1:12:2] += 0.8 * male[:, None]
    pattern = np.zeros(N_FEATURES)
    pattern[:9] = 1 / 3  # a Mahalanobis distance of 1
    covariates = pd.DataFrame({"age": 30 + 8 * age, "sex": np.where(male, "male", "female")})
    return People(10 + rows * sd, covariates, pattern * sd)


def real_table(data):
    """The FreeSurfer measures of psychosis-table. An effect of 1 is half an SD in 30 of them."""
    table = pd.read_csv(Path(data, "psychosis-table", "freesurfer.tsv"), sep="\t")
    rows = table.drop(columns=["participant_id", "group", "age", "sex"]).to_numpy(float)
    pattern = -0.5 * rows.std(axis=0) * (np.arange(rows.shape[1]) < 30)
    return People(rows, table[["age", "sex"]].astype({"age": float, "sex": str}), pattern), table


def read_maps(derivatives, table):
    """The people's maps as rows, and each voxel's place in millimetres."""
    images = [
        nibabel.load(next(Path(derivatives, who).rglob("*_ravens.nii.gz"))) for who in table.participant_id
    ]
    places = nibabel.affines.apply_affine(images[0].affine, np.indices(images[0].shape).reshape(3, -1).T)
    return np.array(
        [image.get_fdata(dtype=np.float32, caching="unchanged").ravel() for image in images]
    ), places


def real_maps(derivatives, data):
    """The maps of ixi70. An effect of 1 is a 15% loss within 30 mm of a temporal point.

    The rows are coordinates in the space that the maps and the effect span, which keeps every distance.
    """
    table = pd.read_csv(Path(data, "ixi70", "participants.tsv"), sep="\t")
    maps, places = read_maps(derivatives, table)
    mean = maps.mean(axis=0)
    inside = mean > 0.1 * mean.max() / 2
    rows = maps[:, inside].astype(float)
    pattern = -0.15 * rows.mean(axis=0) * (np.linalg.norm(places[inside] - (-45, -15, -10), axis=1) < 30)
    spanning = np.vstack([rows, pattern])
    coordinates = np.linalg.cholesky(spanning @ spanning.T)
    return People(coordinates[:-1], table[["age", "sex"]].astype({"age": float}), coordinates[-1]), table


@dataclass(frozen=True)
class Scenario:
    sizes: tuple[int, ...] = (17, 16)
    settings: dict = field(default_factory=dict)
    depends_on: str | None = "age"
    source: str = "simulated"
    sites: bool = False
    families: str | None = None
    distinct_third: bool = False
    target: str = "classes"
    second_source: str | None = None
    gaps: bool = False

    def sample(self, rng, effect=0.0, people=None):
        """A cohort whose second class has `effect` planted. Labels otherwise follow only the covariates."""
        n = sum(self.sizes)
        people = simulated_people(n, rng) if people is None else people.draw(n, rng)
        rows, covariates = people.rows.copy(), people.covariates.reset_index(drop=True)
        noise, sites, families = rng.logistic(size=n), None, None
        if self.families:  # pairs of twins
            families = np.arange(n) // 2
            rows = rows[2 * families] + 0.4 * (rows - rows[2 * families])
            covariates = covariates.iloc[2 * families].reset_index(drop=True)
            noise = noise[2 * families] if self.families == "concordant" else noise[2 * families] + noise
        liability = noise + self._risk(covariates)
        if self.sites:  # they differ in mean, in spread and in the share of each class
            sites = np.arange(n) % 3
            offsets = rng.normal(size=(3, rows.shape[1])) * rows.std(axis=0)
            rows = (rows - rows.mean(axis=0)) * np.array([0.8, 1, 1.3])[sites, None] + offsets[sites]
            liability += sites
        target, signal = self._target(rng, liability, noise, sites)
        rows += np.outer(effect * signal - 4 * self.distinct_third * (target.codes == 2), people.pattern)
        if self.gaps:
            rows[rng.random(rows.shape) < 0.2] = np.nan
        sources = {"first": TableSource(rows) if self.source == "table" or self.gaps else MapSource(rows)}
        if self.second_source:
            present = (signal <= 0) | (rng.random(n) < 0.5) | (self.second_source == "complete")
            sources["second"] = TableSource(
                simulated_people(n, rng).rows[:, :20] + covariates.age.to_numpy()[:, None] / 20, present
            )
        return Sample(sources, target, covariates, sites, families)

    def _target(self, rng, liability, noise, sites):
        """The target, and what a planted effect follows."""
        if self.target == "classes":
            labels = np.repeat(np.arange(len(self.sizes)), self.sizes)[liability.argsort().argsort()]
            return Classes(labels, "ABC"[: len(self.sizes)], self.settings.get("rule", "largest")), 1.0 * (
                labels == 1
            )
        signal = noise / noise.std() / 2
        if self.target == "number":
            return Numbers.of(liability), signal
        if self.target == "rating":  # 0 to 5, and mostly low
            return Numbers.of(np.clip(np.round(liability / 1.5), 0, 5)), signal
        # Older people also leave sooner.
        event, leaving = np.exp(-liability / 2), rng.exponential(2 * np.exp((noise - liability) / 4))
        times = np.minimum(event, leaving)
        return Survival.of(times, event <= leaving, np.median(times), site_indices(sites, len(times))), signal

    def _risk(self, covariates):
        """Log odds: 2 for each SD of age or of the distance from the mean age, or 3 between the sexes."""
        age = (covariates.age - covariates.age.mean()).to_numpy()
        risks = {
            None: 0,
            "age": 2 * age / age.std(),
            "age range": -2 * np.abs(age) / np.abs(age).std(),
            "sex": 3 * pd.factorize(covariates.sex)[0],
        }
        return risks[self.depends_on]

    def rejects(self, seed, effect=0.0, people=None):
        """Whether one cohort gives p <= 0.05. Stops as soon as it cannot."""
        sample = self.sample(np.random.default_rng(seed), effect, people)
        settings = LearningSettings(**self.settings, seed=seed)
        test = PermutationTest(
            sample, settings, deal_splits(len(sample), settings, sample.sites, sample.families)
        )
        tested = int(self.distinct_third)  # the first pair, or else the whole
        codes = np.vstack([sample.target.codes, test.shufflers[tested].permutations(range(PERMUTATIONS))])
        found = np.full(len(codes), -np.inf)  # the true labels first; those not yet run count as worse
        for chunk in np.split(np.arange(len(found)), [4, 7, 12, 24] if settings.controls else []):
            (found[chunk],) = test.statistics([test.hypotheses[tested]], [codes[chunk]])
            if p_values(found[0], found[1:]) > 0.05:
                return False
        return True


SCENARIOS = {
    "labels at random": Scenario(depends_on=None),
    "unequal classes, 25 and 8": Scenario((25, 8)),
    "label depends on age": Scenario(),
    "label depends on age, 70 people": Scenario((35, 35)),
    "label depends on age, 510 people": Scenario((340, 170), {"repeats": 2}),
    "one class has a narrower age range, 70 participants": Scenario((35, 35), depends_on="age range"),
    "three classes": Scenario((11, 11, 11)),
    "two like classes beside a distinct third": Scenario((14, 14, 11), distinct_third=True),
    "three sites": Scenario((24, 21), sites=True),
    "leave-one-site-out": Scenario((24, 21), {"validation": "leave-one-site-out"}, sites=True),
    "leave-one-out": Scenario(settings={"validation": "leave-one-out"}),
    "twins of one class": Scenario((24, 24), families="concordant"),
    "twins of either class": Scenario((24, 24), families="mixed"),
    "covariates fitted on controls": Scenario(settings={"controls": "A"}),
    "no PCA": Scenario(settings={"components": "none"}),
    "10 components": Scenario(settings={"components": 10}),
    "linear kernel": Scenario(settings={"kernel": "linear"}),
    "unscaled components, majority vote": Scenario((11, 11, 11), {"scale_components": False, "rule": "vote"}),
    "real table, label depends on age": Scenario(source="table"),
    "real maps, label depends on age": Scenario(source="maps"),
    "real maps, label depends on age, 70 people": Scenario((35, 35), source="maps"),
    "real maps, label depends on sex": Scenario(source="maps", depends_on="sex"),
    "one winner, one split": Scenario(settings={"selection": "best", "repeats": 1}),
    "5 cases among 33": Scenario((28, 5)),
    "a fifth of the cells empty": Scenario(gaps=True),
    "two sources": Scenario((25, 25), second_source="complete"),
    "two sources, one lacking only in patients": Scenario((25, 25), second_source="lacking"),
    "number at random": Scenario((50,), target="number", depends_on=None),
    "number depends on age": Scenario((50,), target="number"),
    "number depends on age, three sites": Scenario((60,), target="number", sites=True),
    "number, two sources": Scenario((50,), target="number", second_source="lacking"),
    "0 to 5 rating depends on age": Scenario((50,), target="rating"),
    "real maps, number depends on age": Scenario((50,), source="maps", target="number"),
    "time at random": Scenario((50,), target="time", depends_on=None),
    "time and censoring depend on age": Scenario((50,), target="time"),
    "time depends on age, three sites": Scenario((60,), target="time", sites=True),
    "time, twins": Scenario((48,), target="time", families="mixed"),
}
