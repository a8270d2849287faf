"""Instant stand-ins for the imaging and for the workers, for tests that are about files and not brains."""

from types import SimpleNamespace

import nibabel as nib
import numpy as np

from armsclf.arrays import Volume
from armsclf.cohort import Participant
from armsclf.execution.workers import Crash
from armsclf.imaging.atlas import regional_sums


def write_scan(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    voxels = np.random.default_rng(seed).random((12, 12, 12), dtype=np.float32)
    nib.Nifti1Image(voxels, np.diag([-2.0, 2, 2, 1])).to_filename(path)
    return path


def person(folder, identifier, seed, session=None, mask=None):
    return Participant(identifier, session, write_scan(folder / f"{seed}.nii", seed), mask, "")


class InstantImaging:
    """Takes the scan for its own grey matter. `error` is raised instead, if it is set."""

    def __init__(self):
        self.error = None
        self.status = "pass"
        self.has_skull = True

    def __call__(self, t1, template, settings, brain_mask=None):
        if self.error:
            raise self.error
        mask = Volume((t1.data > 0.5).astype(np.uint8), t1.affine)
        field = nib.Nifti1Image(np.zeros((*t1.data.shape, 1, 3), np.float32), t1.affine)
        grey = t1.total_ml
        others = np.random.default_rng(int(grey * 1000)).normal([1500, 500, 300, 20], [100, 40, 30, 3])
        volumes = dict(zip(("tiv_ml", "wm_ml", "csf_ml", "ventricles_ml"), others, strict=True))
        measures = {"gm_ml": grey, "wm_ml": 1.0, "csf_ml": float("nan"), "has_skull": self.has_skull}
        return SimpleNamespace(
            mask=mask,
            labels=mask,
            regions=mask,
            volumes=volumes | {"gm_ml": grey} | regional_sums(t1),
            grey=t1,
            ravens=t1,
            warp=SimpleNamespace(to_nifti=lambda: field),
            quality=SimpleNamespace(status=self.status, reason="", measures=measures),
        )


class InProcessWorkers:
    """Notes whom it is given. It dies on those in `fatal`."""

    def __init__(self, fatal=()):
        self.given = []
        self.fatal = fatal

    def attempt(self, function, people, title, worker_gb):
        for one in people:
            self.given.append(one.participant_id)
            yield one, Crash("the worker was killed") if one.participant_id in self.fatal else function(one)
