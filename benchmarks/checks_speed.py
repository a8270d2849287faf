"""CPU seconds that the checks take, on simulated inputs: python checks_speed.py"""

import time
from dataclasses import replace

import numpy as np

from armsclf.imaging import analysis_mask
from armsclf.imaging.sampling import grid_of
from armsclf.imaging.simulation import simulate_map
from armsclf.screening import MapGauge, MapLimits, RowLimits, find_batch, find_gap_batch, find_repeats
from armsclf.threads import one_thread
from armsclf.workflows.map_files import template_grey


def check_table(rows):
    RowLimits.of(rows).judge(rows)
    find_repeats(rows)
    find_gap_batch(rows, np.arange(len(rows)) % 2)


def check_maps(volume, mask, sketches):
    """One map is measured for everyone, and each then gets a sketch of their own."""
    gauge = MapGauge.on(grid_of(volume), mask, template_grey())
    maps = [replace(gauge.measure(volume), sketch=sketch) for sketch in sketches]
    verdicts = MapLimits.of(maps).judge(maps, are_members=True)
    find_repeats(sketches)
    find_batch(verdicts.measures["smoothness_mm"][:, None], np.arange(len(maps)) % 2)


def report(title, check, *arguments):
    start = time.process_time()
    with one_thread():
        check(*arguments)
    print(f"| {title} | {time.process_time() - start:.2f} |")


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    print("| Input | CPU s |\n|---|---|")
    for shape in [(200, 200), (10_000, 200), (200, 100_000)]:
        report(f"{shape[0]:,} rows of {shape[1]:,} columns", check_table, rng.normal(size=shape))
    volume = simulate_map(0, spacing=1.5)
    stored, mask = replace(volume, data=np.asfortranarray(volume.data)), analysis_mask(*grid_of(volume))
    report("2,000 maps of 1.5 mm", check_maps, stored, mask, rng.normal(size=(2000, 128)))
