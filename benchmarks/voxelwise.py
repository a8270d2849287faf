"""The voxel-wise test: its errors, its power, its agreement with nilearn, and its cost.

python benchmarks/voxelwise.py errors|power|nilearn|speed|scale --derivatives OUT

OUT holds the maps of ixi70, and ARMSCLF_TEST_DATA its table. `errors` also runs without them, and `scale`
never needs them.
"""

import argparse
import os
import pickle
import re
import resource
import tempfile
import time
import warnings
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from unittest.mock import patch

import nibabel
import numpy as np
import pandas as pd
from nibabel.affines import apply_affine
from scipy.ndimage import gaussian_filter

from armsclf.arrays import Grid, Volume
from armsclf.cohort import read_map
from armsclf.imaging import analysis_mask
from armsclf.learning.maps import MapSpace
from armsclf.learning.voxelwise import Contrast, MapTest, TableTest, grids, smoothed_row
from armsclf.store.spool import SpooledMatrix
from armsclf.threads import one_thread

LOSS_CENTRE, LOSS_RADIUS = (-54, -18, -6), 15  # left superior and middle temporal gyri, in mm


def contrast_of(values, nuisance=None, sites=None, families=None, seed=0):
    n = len(values)
    nuisance = np.empty((n, 0)) if nuisance is None else np.asarray(nuisance, float).reshape(n, -1)
    sites = np.zeros(n, int) if sites is None else sites
    families = np.arange(n) if families is None else families
    return Contrast(np.asarray(values, float), nuisance, sites, families, seed)


def run(test, n_permutations):
    everything, size = range(n_permutations), test.permutations.chunk_size
    null = np.vstack([test.permutations.run(everything[at : at + size]) for at in everything[::size]])
    return list(test.results(null))


def space_of(mask, spacing):
    return MapSpace(Grid(mask.shape, np.diag([spacing, spacing, spacing, 1.0])), mask)


@dataclass(frozen=True)
class People:
    """Smoothed maps as rows, with age and sex (0 or 1) as the columns of `covariates`."""

    rows: np.ndarray
    space: MapSpace
    covariates: np.ndarray
    effects: np.ndarray  # a row for each covariate

    def at_nodes(self):
        """Only the voxels that decide whether anything is significant."""
        coarse = grids.CoarseGrid(self.space)
        grid = Grid(coarse.mask.shape, self.space.grid.affine @ np.diag([*coarse.strides, 1]))
        rows, effects = (each.compress(coarse.nodes, axis=1) for each in (self.rows, self.effects))
        return People(rows, MapSpace(grid, coarse.mask), self.covariates, effects)


def simulated_people(n, rng, side=12):
    """Smooth random fields, on which age and sex have strong effects."""
    fields = gaussian_filter(rng.normal(size=(n + 2, side, side, side)), (0, 0.8, 0.8, 0.8))
    effects, noise = np.split(fields.reshape(n + 2, -1) + 1, [2])
    covariates = np.column_stack([rng.normal(size=n), rng.random(n) < 0.5])
    space = space_of(np.ones((side, side, side), bool), 4.5)
    return People(noise + covariates @ effects, space, covariates, effects)


class Ixi:
    def __init__(self, derivatives):
        self.table = pd.read_csv(Path(os.environ["ARMSCLF_TEST_DATA"], "ixi70", "participants.tsv"), sep="\t")
        self.paths = [
            next(Path(derivatives, name).rglob("*_label-GM_ravens.nii.gz"))
            for name in self.table.participant_id
        ]
        self.volumes = [read_map(path) for path in self.paths]
        grid = Grid(self.volumes[0].data.shape, self.volumes[0].affine)
        self.space = MapSpace(grid, analysis_mask(*grid))
        self.male = (self.table.sex == "M").to_numpy(float)

    def people(self, weights=1):
        rows = [smoothed_row(self.space, Volume(each.data * weights, each.affine)) for each in self.volumes]
        rows, covariates = np.array(rows), np.column_stack([self.table.age, self.male])
        return People(
            rows, self.space, covariates, np.linalg.pinv(covariates - covariates.mean(axis=0)) @ rows
        )

    def pair(self, first, second):
        return np.select([self.table.age_group == first, self.table.age_group == second], [-1, 1], np.nan)


@dataclass(frozen=True)
class Scenario:
    """A cohort without an effect: the contrast follows at most the covariates, the site and the family."""

    sizes: tuple[int, int] = (24, 24)
    by_age: float = 0  # log odds for each SD
    sites: bool = False
    family_sizes: tuple[int, ...] = (1,)
    concordant: bool = True
    target: str = "classes"
    spread: float = 1  # of the second class
    interaction: bool = False  # the covariates' effects grow with a site's spread
    empty: tuple[float, float] | None = (
        None  # makes it a table, with these shares of each class's cells empty
    )
    blind: bool = False  # the permutations are told neither sites nor families

    def cohort(self, rng, people=None):
        n = sum(self.sizes)
        people = simulated_people(n, rng) if people is None else people
        chosen = rng.choice(len(people.rows), n, replace=False)
        rows, covariates = people.rows[chosen] - people.rows.mean(axis=0), people.covariates[chosen]
        families = np.repeat(np.arange(n), np.resize(self.family_sizes, n))[:n]
        related = families[:, None] == families
        if len(set(families)) < n:  # twins correlate at 0.8
            alike = 0.5 * np.eye(n) + 0.5 * related / related.sum(axis=1)
            rows, covariates = alike @ rows, alike @ covariates
        age, noise = covariates[:, 0], rng.logistic(size=(2, n))
        liability = self.by_age * (age - age.mean()) / age.std() + noise[0, families]
        liability += 0 if self.concordant else noise[1]
        sites = families % 3 if self.sites else np.zeros(n, int)
        liability += np.array([0, -1, 3])[sites]
        second = liability.argsort().argsort() >= self.sizes[0]
        # The site with the least even classes has the widest spread.
        spreads = np.array([0.6, 1, 2])[sites] * np.where(second, self.spread, 1)
        explained = 0 if self.interaction else (covariates - people.covariates.mean(axis=0)) @ people.effects
        rows = explained + spreads[:, None] * (rows - explained) + 2 * rows[:3][sites]
        values = self._values(second, liability, rng)
        nuisance = np.column_stack([covariates, sites[:, None] == np.arange(3)])
        known = (None, None) if self.blind else (sites, families)
        contrasts = [contrast_of(values, nuisance, *known, seed=int(rng.integers(2**31)))]
        if self.empty is None:
            return MapTest(rows, people.space, contrasts)
        table = rows[:, :: rows.shape[1] // 200]
        table[rng.random(table.shape) < np.array(self.empty)[second.astype(int), None]] = np.nan
        return TableTest(table, contrasts)

    def _values(self, second, liability, rng):
        if self.target == "classes":
            return np.where(second, 1, -1)
        if self.target == "score":
            return np.exp(liability / liability.std())
        times, ends = rng.exponential(np.exp(-liability / 2)), rng.uniform(0, 1, len(second))
        events, times = times < ends, np.minimum(times, ends)
        hazard = events / (times >= times[:, None]).sum(axis=1)
        return events - (times <= times[:, None]) @ hazard

    def rejects(self, seed, people=None):
        return is_any_significant(self.cohort(np.random.default_rng(seed), people))


def is_any_significant(test):
    """With 39 permutations, p <= 0.05 where at most one does as well. Stops as soon as two have."""
    null = np.empty((0, 1))
    for chunk in (range(6), range(6, 16), range(16, 39)):
        null = np.vstack([null, test.permutations.run(chunk)])
        p_fwe = next(iter(test.results(null))).p_fwe
        smallest = p_fwe.data.min() if isinstance(p_fwe, Volume) else p_fwe.min()
        if round(smallest * (len(null) + 1)) > 2:
            return False
    return True


SCENARIOS = {
    "labels at random": Scenario(),
    "unequal classes, 40 and 8": Scenario((40, 8)),
    "label strongly tied to age": Scenario(by_age=3),
    "label strongly tied to age, 10 and 10": Scenario((10, 10), by_age=3),
    "three sites of different shares and spread": Scenario(sites=True),
    "the same, and label tied to age": Scenario(by_age=2, sites=True),
    "twins of one class": Scenario(family_sizes=(2,)),
    "twins of either class": Scenario(family_sizes=(2,), concordant=False),
    "families of 1 to 3, sites and age": Scenario((36, 24), 2, sites=True, family_sizes=(1, 2, 3, 2)),
    "skewed score tied to age": Scenario(by_age=2, target="score"),
    "time to an event, tied to age": Scenario(by_age=2, target="event"),
    "table, label tied to age": Scenario(by_age=3, empty=(0, 0)),
    "table, 30% empty, twins, sites and age": Scenario(
        by_age=2, sites=True, family_sizes=(2,), empty=(0.3, 0.3)
    ),
    "table, 60% empty in the larger class": Scenario((36, 12), empty=(0.6, 0.05)),
    "table, 60% empty in the smaller class": Scenario((36, 12), empty=(0.05, 0.6)),
    "limit: the smaller class has 1.25 times the SD": Scenario((36, 12), spread=1.25),
    "limit: age's effect differs threefold between sites": Scenario(by_age=2, sites=True, interaction=True),
    "control: sites, shuffled freely": Scenario(sites=True, blind=True),
    "control: twins, shuffled freely": Scenario(family_sizes=(2,), blind=True),
}


def errors(arguments):
    sources = [None, Ixi(arguments.derivatives).people().at_nodes()] if arguments.derivatives else [None]
    print(f"Of {arguments.cohorts} cohorts, with any p <= 0.05\n| Cohort | Simulated | Real maps |")
    for name, scenario in SCENARIOS.items():
        if re.search(arguments.only, name):
            rates = [
                np.mean([scenario.rejects(seed, each) for seed in range(arguments.cohorts)])
                for each in sources
            ]
            print(f"| {name} |", *(f"{rate:.1%} |" for rate in rates), flush=True)


def distances_to_loss(space):
    places = apply_affine(space.grid.affine, np.moveaxis(np.indices(space.grid.shape), 0, -1))
    return np.linalg.norm(places - LOSS_CENTRE, axis=-1)


def power(arguments):
    ixi = Ixi(arguments.derivatives)
    people, lost = ixi.people().at_nodes(), ixi.people(distances_to_loss(ixi.space) <= LOSS_RADIUS).at_nodes()
    distances = distances_to_loss(people.space)
    print("| Loss | Found | Also more than 15 mm outside it |")
    for loss in (0.1, 0.15, 0.2, 0.3):
        found = []
        for seed in range(50):
            labels = np.random.default_rng(seed).permutation(np.repeat([-1, 1], 35))
            rows = people.rows - loss * (labels == 1)[:, None] * lost.rows
            [result] = run(
                MapTest(rows, people.space, [contrast_of(labels, people.covariates, seed=seed)]), 99
            )
            significant = result.p_fwe.data <= 0.05
            inside = significant & (result.t.data < 0) & (distances <= LOSS_RADIUS)
            found.append([inside.any(), significant[distances > LOSS_RADIUS + 15].any()])
        print(f"| {loss:.0%} |", *(f"{share:.0%} |" for share in np.mean(found, axis=0)), flush=True)


@contextmanager
def cpu_seconds(title):
    """Prints them, and yields a list that then holds them."""
    seconds, start = [], time.process_time()
    yield seconds
    seconds.append(time.process_time() - start)
    print(f"{title}: {seconds[0]:.1f} CPU s", flush=True)


def nilearn_masker(space, fwhm=None):
    from nilearn.maskers import NiftiMasker

    mask = nibabel.Nifti1Image(space.mask.astype(np.uint8), space.grid.affine)
    return NiftiMasker(mask, smoothing_fwhm=fwhm, standardize=None, reports=False).fit()


def against_nilearn(arguments):
    from nilearn.mass_univariate import permuted_ols

    ixi = Ixi(arguments.derivatives)
    people, values = ixi.people(), ixi.pair("middle", "older")
    pair, contrast = ~np.isnan(values), contrast_of(values, ixi.male)
    model = {"tested_vars": values[pair, None], "confounding_vars": ixi.male[pair, None]}

    [ours] = run(MapTest(people.rows, ixi.space, [contrast]), 1000)
    smoothed = nilearn_masker(ixi.space, 8).transform(list(np.array(ixi.paths)[pair]))
    t = np.nan_to_num(permuted_ols(target_vars=smoothed.astype(float), n_perm=0, **model)["t"][0])
    print(f"Largest difference in t: {np.abs(ours.t.data[ixi.space.mask] - t).max():.2g}")

    for each, n_theirs in ((people.at_nodes(), 100), (people, 10)):
        with patch.object(grids, "_WIDEST_SPACING_MM", 0), cpu_seconds("1000 permutations") as our_seconds:
            [everywhere] = run(MapTest(each.rows, each.space, [contrast]), 1000)
        with cpu_seconds(f"nilearn, {n_theirs} permutations") as seconds:
            masker, rows = nilearn_masker(each.space), each.rows[pair]
            permuted_ols(target_vars=rows, n_perm=n_theirs, masker=masker, tfce=True, **model)
        ratio = seconds[0] / (n_theirs + 1) / (our_seconds[0] / 1001)
        print(f"Both on {each.rows.shape[1]} voxels: 1/{ratio:.0f} of nilearn's time")
    coarse, fine = ours.p_fwe.data <= 0.05, everywhere.p_fwe.data <= 0.05
    dice = 2 * (coarse & fine).sum() / (coarse.sum() + fine.sum())
    print(f"Significant, testing nodes and all voxels: {coarse.sum()} and {fine.sum()}, Dice {dice:.3f}")


def speed(arguments):
    ixi = Ixi(arguments.derivatives)
    with cpu_seconds("In all"):
        with cpu_seconds("Smoothing"):
            rows = np.array([smoothed_row(ixi.space, volume) for volume in ixi.volumes])
        pairs = combinations(["young", "middle", "older"], 2)
        time_maps(rows, ixi.space, [contrast_of(ixi.pair(*pair), ixi.male) for pair in pairs])


def time_maps(matrix, space, contrasts):
    with cpu_seconds("t-maps"):
        test = MapTest(matrix, space, contrasts)
    with cpu_seconds("1000 permutations, p-maps and clusters"):
        for result in run(test, 1000):
            result.clusters()
    print(f"Sent to each worker: {len(pickle.dumps(test.permutations.run)) / 1e6:.0f} MB")


def scale(arguments):
    """Two classes, two covariates and ten sites."""
    rng, grid = np.random.default_rng(0), Grid((121, 145, 121), np.diag([1.5, 1.5, 1.5, 1]))
    grid.affine[:3, 3] = -90, -126, -72
    space = MapSpace(grid, analysis_mask(*grid))

    def contrasts(n):
        return [contrast_of(rng.choice([-1, 1], n), rng.normal(size=(n, 2)), np.arange(n) % 10)]

    with tempfile.TemporaryFile() as file:
        matrix = SpooledMatrix(file, int(space.mask.sum()))
        with cpu_seconds(f"Simulating and smoothing 2000 maps of {matrix.shape[1]} voxels"):
            for _ in range(2000):
                matrix.append(smoothed_row(space, Volume(rng.random(grid.shape, np.float32), grid.affine)))
        time_maps(matrix, space, contrasts(2000))
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")
    for n_columns, empty in ((200, 0.05), (100_000, 0), (100_000, 0.05)):
        table = np.where(rng.random((200, n_columns)) < empty, np.nan, rng.normal(size=(200, n_columns)))
        with cpu_seconds(f"200 people, {n_columns} columns, {empty:.0%} empty"):
            run(TableTest(table, contrasts(200)), 1000)


def main():
    parts = {"errors": errors, "power": power, "nilearn": against_nilearn, "speed": speed, "scale": scale}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--derivatives")
    parser.add_argument("--cohorts", type=int, default=1000, help="for each row of `errors`")
    parser.add_argument("--only", default="", help="a regular expression for the names of those rows")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", module="nilearn")
    with one_thread(later_libraries=True):
        parts[arguments.part](arguments)


if __name__ == "__main__":
    main()
