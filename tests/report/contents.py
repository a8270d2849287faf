"""Made-up results of any shape, scored by the real metrics but needing no classifier."""

from functools import cache

import numpy as np
import pandas as pd
from nibabel.affines import apply_affine, from_matvec

from armsclf.arrays import Volume
from armsclf.cohort import describe_groups
from armsclf.learning.pairs import describe_pairs
from armsclf.learning.patterns import cluster_table
from armsclf.learning.performance.classes import classes_performance
from armsclf.learning.targets.classes import Classes, ClassReadout, class_pairs, decide, probability_column
from armsclf.report import AnalysisContent, MapPattern, PredictionContent
from armsclf.settings.run import RunSettings
from armsclf.store.files import plain
from armsclf.store.metrics import ClassifierMetrics
from armsclf.store.prediction_metrics import PredictionSummary, validation_metrics

CLASSES = ("HC", "ARMS-NT", "ARMS-T")
HOSTILE = (
    "<script>alert(1)</script>",
    r"$\broken$ [bold]x[/nope]",
    "_hidden\x1b[2J",
    "{{ 7 * 7 }} \"é' & </iframe>",
    "participants at ultra-high risk who were followed for four years and made the transition",
    "participants at ultra-high risk who were followed for nine years and made the transition",
)
LOSS_AT = (-52, -20, 0)


def pair_columns(classes, kind, values):
    return pd.DataFrame(values, columns=[getattr(pair, kind) for pair in describe_pairs(classes)])


def probabilities(classes, values):
    readout = ClassReadout(classes=list(classes), rule="largest", slope=1, shares=[1] * len(classes))
    return readout.probabilities(values.T)


def performance(true, values, classes, inflation=1):
    return classes_performance(
        Classes(true, classes), values.T, values.T, probabilities(classes, values), inflation
    )


def scored(classes, true, effect=1.0):
    """The predictions table, the predicted classes and the decision values."""
    rng = np.random.default_rng(0)
    lead = np.array([(true == b) * 1.0 - (true == a) for a, b in class_pairs(len(classes))]).T
    values = effect * lead + rng.normal(size=lead.shape)
    predicted = decide(values.T, len(classes), "largest")
    names = np.array(classes)
    ids = [f"sub-{number:03}" for number in range(len(true))]
    table = pd.DataFrame({"participant_id": ids, "true": names[true], "predicted": names[predicted]})
    table[list(map(probability_column, classes))] = probabilities(classes, values).T
    return table.join(pair_columns(classes, "scaled_column", values)), predicted, values


@cache
def map_pattern(flipped=False):
    """A loss in the left temporal lobe and a ball for a brain, stored in either direction along x."""
    step = np.array([-4.0 if flipped else 4.0, 4, 4])
    affine = from_matvec(np.diag(step), [80 if flipped else -80, -112, -72])
    points = apply_affine(affine, np.moveaxis(np.indices((41, 49, 41)), 0, -1))
    pattern = Volume(np.exp(-((points - LOSS_AT) ** 2).sum(axis=-1) / 300).astype(np.float32), affine)
    brain = Volume((np.linalg.norm(points - (0, -16, 8), axis=-1) < 70).astype(np.float32), affine)
    return MapPattern(pattern, cluster_table(pattern, pattern)), brain


def analysis(classes=CLASSES, n=60, kind="features", settings=None, **changes):
    settings = RunSettings(**{"permutations": 999} | (settings or {}))
    rng = np.random.default_rng(1)
    true = np.arange(n) % len(classes)
    predictions, _, values = scored(classes, true)
    figures = plain(performance(true, values, classes, inflation=1.5))
    pairs, tested = describe_pairs(classes), settings.permutations > 0
    p = {"p_value": 0.001 if tested else None}
    choice = {"components": 2, "c": 1.0, "gamma": 0.5}
    metrics = {
        **figures,
        **p,
        "name": classes[0],
        "target": classes[0],
        "input_kind": kind,
        "simulated": True,
        "pairs": [pair | p for pair in figures["pairs"]],
        "n_permutations": settings.permutations,
        "chance": 1 / len(classes) if tested else None,
        "repeats": [figures["balanced_accuracy"]],
        "covariates": ["age", "sex"],
        "covariates_only": 0.2,
        "peak": {"balanced_accuracy": 0.975, **choice},
        "by_components": [{"components": k, "balanced_accuracy": 0.975 - abs(k - 2) / 20} for k in (1, 2, 3)],
        "inputs": {"features": {"kind": "table", "n_features": 20}}
        if kind == "features"
        else {"maps": {"kind": "maps", "n_features": 20}},
        "n_features": 20,
        "n_candidates": 36,
        "folds": [{"fold": fold + 1, "n_test": 12, **choice} for fold in range(settings.folds)],
        "model": choice,
        "members": [{"source": "maps", "weight": 1, **choice}],
        "model_id": "0123456789abcdef",
        "template": "MNI152NLin2009aSym",
        "pattern_fwhm": 8,
        "cluster_threshold": 0.5,
        "n_unlabelled": 0,
        "n_training_sets": 10,
        "n_searches_per_permutation": 1,
        "failed": [],
        "left_out": [],
        "notes": [],
        "settings": settings.model_dump(),
        "versions": {"armsclf": "0.1.0"},
    } | changes
    null = pair_columns(classes, "column", rng.binomial(40, 0.5, (999, len(pairs))) / 40)
    null["balanced_accuracy"] = rng.binomial(n, 1 / len(classes), 999) / n
    groups = describe_groups(pd.DataFrame({"age": rng.normal(25, 4, n)}), predictions["true"], classes)
    weights = pd.DataFrame(
        {"feature": classes, "weight": np.linspace(-0.5, 1, len(classes)), "consistency": 1}
    )
    pattern, brain = map_pattern()
    each = {pair.pattern: weights if kind == "features" else pattern for pair in pairs}
    patterns = {"weights": each} if kind == "features" else {"patterns": each, "background": brain}
    return AnalysisContent(
        ClassifierMetrics.model_validate(metrics),
        predictions.assign(fold=np.arange(n) % settings.folds + 1),
        null if tested else None,
        groups,
        **patterns,
    )


def prediction(true, classes=CLASSES, labelled=True, in_training=0, effect=1.0, **changes):
    true = np.array(true)
    table, predicted, values = scored(classes, true, effect)
    new = np.arange(len(true)) >= in_training
    table = table.assign(in_training=~new, flags=np.where(new, "", "in the training set"))
    summary = {
        "n": len(true),
        "classes": list(classes),
        "pairs": describe_pairs(classes),
        "model_id": "0123456789abcdef",
        "simulated": False,
        "input_kind": "scans",
        "counts": {name: int((predicted == index).sum()) for index, name in enumerate(classes)},
        "shift": None,
        "corrected_from": 0,
        "failed": [],
        "left_out": [],
        "notes": [],
    } | changes
    summary = PredictionSummary.model_validate(summary)
    if not labelled:
        return PredictionContent(summary, table.drop(columns="true"))
    figures = performance(true[new], values[new], classes)
    return PredictionContent(summary, table, validation_metrics(summary, figures))


def quality(folder, n):
    """A qc table with pictures. The last scan failed without one, and the one before it has a warning."""
    from PIL import Image

    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "participant_id": [f"sub-{number:04}" for number in range(n)],
            "session_id": None,
            "status": ["pass"] * (n - 2) + ["warn", "fail"],
            "reason": [""] * (n - 2) + ["The bias field is strong: it varies 3.1-fold.", HOSTILE[0]],
            "gm_ml": [*rng.normal(700, 50, n - 1), np.nan],
            "template_fit": [*np.linspace(0.9, 0.8, n - 2), 0.95, np.nan],
        }
    )
    pictures = [folder / "a #folder" / f"{who}.jpg" for who in table["participant_id"][:-1]]
    pictures[0].parent.mkdir()
    for path in pictures:
        Image.new("RGB", (40, 10)).save(path)
    return table.assign(picture=[*pictures, None])
