import numpy as np
from nibabel.affines import from_matvec

from armsclf.arrays import Volume
from armsclf.imaging.naming import Atlas, bundled_atlas


def slabs():
    """Twenty regions side by side along x, each 2 mm thick and 8 mm wide."""
    labels = np.arange(1, 21)[:, None, None] * np.ones((20, 4, 4))
    return Atlas(Volume(labels, from_matvec(2 * np.eye(3))), {index: f"r{index}" for index in range(1, 21)})


def along_x(*places):
    return np.array([[x, 2.0, 2.0] for x in places])


def test_a_cluster_is_named_by_its_large_parts_and_by_its_peak():
    points = along_x(*[0] * 14, *[2] * 5, 4)
    assert slabs().name(points, peak=0) == "r1 (70%); r2 (25%)"
    assert slabs().name(points, peak=19) == "r1 (70%); r2 (25%); peak in r3"


def test_a_wide_cluster_says_how_many_regions_it_covers():
    assert slabs().name(along_x(*range(0, 40, 2)), peak=0).endswith("(5%); 17 more")


def test_a_cluster_outside_the_atlas_takes_the_nearest_name():
    assert slabs().name(along_x(48, 50), peak=0) == "r20 (10 mm away)"


def test_the_bundled_atlas_knows_left_from_right():
    for x, side in ((-26, "left"), (26, "right")):
        assert bundled_atlas().name(np.array([[x, -20.0, -14]]), 0) == f"{side} hippocampus (100%)"
