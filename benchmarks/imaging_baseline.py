"""A RAVENS map from antspyx at its defaults: python benchmarks/imaging_baseline.py T1 BRAIN

BRAIN is any image that is positive in the brain. Prints the CPU seconds of each step as JSON. Imports, the
template and writing the results are not timed, which favours the baseline.
"""

import json
import os
import sys
import tempfile
import time
from contextlib import contextmanager

seconds = {}


@contextmanager
def timed(step):
    start = time.process_time()
    yield
    seconds[step] = round(time.process_time() - start, 1)


def main(t1_path, brain_path):
    os.environ.update(ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS="1", OMP_NUM_THREADS="1", ANTS_RANDOM_SEED="7")
    import ants
    from nilearn.datasets import load_mni152_template

    fixed = ants.from_nibabel_nifti(load_mni152_template()).clone("float")
    with timed("mask"):
        mask = ants.get_mask(ants.image_read(brain_path), low_thresh=0.5, cleanup=0)
        mask = mask.iMath("MC", 2).iMath("FillHoles")
    with timed("N4"):
        corrected = ants.n4_bias_field_correction(ants.image_read(t1_path), mask=mask)
    with timed("Atropos"):
        classes = ants.atropos(a=corrected, x=mask, i="kmeans[3]", m="[0.1,1x1x1]", c="[5,0]", r=0)
    with timed("SyN"):
        chain = ants.registration(fixed, corrected * mask, "SyN")["fwdtransforms"]
    with timed("map"):
        composed = ants.apply_transforms(fixed, corrected, chain, compose=f"{tempfile.tempdir}/composed")
        warped = ants.apply_transforms(fixed, classes["probabilityimages"][1], chain)
        warped *= ants.create_jacobian_determinant_image(fixed, composed)
    print(json.dumps(seconds))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as tempfile.tempdir:
        main(*sys.argv[1:])
