"""Volumes of heads with a known answer: python -m benchmarks.imaging_volumes [PART...]

The parts are atrophy, rescans, ventricles and young (default: all). The middle two need $ARMSCLF_TEST_DATA.
"""

from armsclf.imaging.simulation import GreyMatterLoss, simulate_head
from benchmarks.imaging_scans import process, reference_labels, run_parts, scan
from tests.imaging.atrophy import head_with_ventricles, with_ventricles_pushed_out, without_outer_tenth
from tests.imaging.phantoms import grey_dice, rescanned, white_signal

SCANNERS = {
    "2 mm": {},
    "1.2 mm, low contrast": {"spacing": 1.2, "grey_signal": 0.75},
}
LOSSES = {
    "from the surface": {"alter": without_outer_tenth},
    "as thinner cortex": {"losses": [GreyMatterLoss((0, 0, 0), 200, 0.16)]},
}


def atrophy():
    for seed, (name, scanner) in enumerate(SCANNERS.items(), start=20):
        head = simulate_head(seed, **scanner)
        before = process(head.t1).volumes["tiv_ml"]
        print(f"{name}: TIV {before / (_brain_ml(head) + head.csf.total_ml) - 1:+.1%} from the truth")
        for kind, loss in LOSSES.items():
            patient = simulate_head(seed, **scanner, **loss)
            brain = _brain_ml(patient) / _brain_ml(head) - 1
            change = process(patient.t1).volumes["tiv_ml"] / before - 1
            print(f"{name}, brain {brain:+.1%} {kind}: TIV {change:+.2%}", flush=True)


def _brain_ml(head):
    return head.grey.total_ml + head.white.total_ml


def rescans():
    for seed, name in enumerate(["aomic1", "IXI034", "IXI316", "IXI632"], start=20):
        t1 = scan(name)
        first = process(t1)
        _print_changes(name, first, process(rescanned(t1, white_signal(t1, first), seed)))
    _print_changes("prismaraw against prismanorm", *(process(scan(x)) for x in ("prismanorm", "prismaraw")))


def _print_changes(name, first, second):
    changes = (
        f"{key} {second.volumes[key] / first.volumes[key] - 1:+.2%}" for key in ("tiv_ml", "ventricles_ml")
    )
    print(f"{name}:", *changes, flush=True)


def ventricles():
    for seed, (name, scanner) in enumerate(SCANNERS.items(), start=20):
        _print_ventricles(name, *head_with_ventricles(seed, 150, **scanner))
    _print_ventricles("aomic2", *with_ventricles_pushed_out(scan("aomic2"), reference_labels("aomic2"), 150))


def _print_ventricles(name, t1, true_ml):
    found = process(t1)
    error = found.volumes["ventricles_ml"] / true_ml - 1
    print(
        f"{name}: {true_ml:.0f} ml, error {error:+.1%}, {found.quality.status}",
        found.quality.reason,
        flush=True,
    )


def young():
    shapes = [(0.85, 0.5), (0.75, 0.5), (0.7, 0.5), (0.85, 0.35), (0.75, 0.35)]
    for seed, (size, skull) in enumerate(shapes, start=20):
        head = simulate_head(seed, spacing=1.5, size=size, skull=skull)
        found = process(head.t1)
        grey = found.grey.total_ml / head.grey.total_ml - 1
        tiv = found.volumes["tiv_ml"] / (_brain_ml(head) + head.csf.total_ml) - 1
        print(
            f"Brain of {_brain_ml(head):.0f} ml, skull x {skull}: Dice {grey_dice(found, head):.3f}, "
            f"grey matter {grey:+.1%}, TIV {tiv:+.1%}, {found.quality.status} {found.quality.reason}",
            flush=True,
        )


if __name__ == "__main__":
    run_parts(atrophy, rescans, ventricles, young)
