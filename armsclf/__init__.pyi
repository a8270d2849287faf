# Written by docs/make_options.py from the commands and their settings. Do not edit.

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from armsclf.arguments import Label, Place, Table, Values
from armsclf.errors import InputError, ScanError
from armsclf.learning.estimators import ArmsClassifier, ArmsRegressor, ArmsSurvival
from armsclf.workflows.demo import DemoResult
from armsclf.workflows.load import Result
from armsclf.workflows.predict.results import PredictResult
from armsclf.workflows.risk import RiskApplyResult, RiskFitResult
from armsclf.workflows.run.results import RunResult

__all__ = [
    "ArmsClassifier",
    "ArmsRegressor",
    "ArmsSurvival",
    "InputError",
    "ScanError",
    "demo",
    "load",
    "predict",
    "risk_apply",
    "risk_fit",
    "run",
    "simulate_cohort",
]

def demo(
    out: Place,
    /,
    *,
    group_size: int = 10,
    permutations: int = 1000,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Label | None = None,
) -> DemoResult:
    """Simulate a cohort of whole heads and run every step on it, offline.

    Parameters
    ----------
    out : path
        The folder to write to.

    Other Parameters
    ----------------
    group_size : int, default 10
        Simulated participants in each of the three groups.
    permutations : int, default 1000
        Permutations; 0 skips the test.
    seed : int, default 0
        Seed of the simulation, the folds and the permutations.
    jobs : int | None
        Workers. Default: as many as CPUs and memory allow.
    scheduler : Label | None
        Address of a Dask scheduler to run the work on.
    """

def load(
    out: Place,
    /,
) -> Result:
    """Open a finished result again, as its command returned it. Nothing is computed or written.

    Parameters
    ----------
    out : path
        The output folder of any command, or the folder of one analysis.
    """

def predict(
    model: Place,
    input: Table,
    out: Place,
    /,
    *,
    study: Place | None = None,
    target: Label | None = None,
    follow_up: Label | None = None,
    where: Values = (),
    include: Values = (),
    exclude: Values = (),
    subgroups: Values = (),
    correct_shift: Label | None = None,
    explain: Values = (),
    participant_label: Values = (),
    session_label: Label | None = None,
    acquisition_label: Label | None = None,
    reconstruction_label: Label | None = None,
    run_label: Label | None = None,
    brain_masks: Place | None = None,
    table: Table | Iterable[Table] = (),
    id_column: Label | None = None,
    missing: Values = (),
    allow: Values = (),
    jobs: int | None = None,
    scheduler: Label | None = None,
) -> PredictResult:
    """Apply a saved classifier to new participants. With their labels, this is an external validation.

    Parameters
    ----------
    model : path or result
        A model.armsclf file, the folder that holds it, or the result of the run or analysis that made it.
    input : path or DataFrame
        A BIDS folder, or a manifest of scans, grey-matter maps or features.
    out : path
        The folder to write to.
    study : path
        A TOML file of settings. Keywords override it.

    Other Parameters
    ----------------
    target : Label | None
        The column of true outcomes. Default: the model's, if the table has it.
    follow_up : Label | None
        Likewise, the column of follow-up times.
    where : Values
        Keep participants who meet every condition, such as 'age<40'.
    include : Values
        Analyse these participants although they failed quality control.
    exclude : Values
        Leave these participants out.
    subgroups : Values
        Also give the performance by these columns, besides site, sex and thirds of age.
    correct_shift : Label | None
        Correct a scanner's shift from the local participants of this class, the controls.
    explain : Values
        Explain the results of these participants, or of 'all': a page each, in people/.
    participant_label : Values
        Take only these participants.
    session_label : Label | None
        The session whose scans are used.
    acquisition_label : Label | None
        Use only scans with this acq- label.
    reconstruction_label : Label | None
        Use only scans with this rec- label.
    run_label : Label | None
        Use only scans with this run- index.
    brain_masks : Place | None
        A folder of your own brain masks, one for each scan.
    table : Table | Iterable[Table]
        More tables, whose columns are joined by ID.
    id_column : Label | None
        The column of IDs, where it is not participant_id.
    missing : Values
        Codes for missing values, such as -999, or COLUMN=CODE for one column or pattern.
    allow : Values
        Override these checks. A refusal names its check.
    jobs : int | None
        Workers. Default: as many as CPUs and memory allow.
    scheduler : Label | None
        Address of a Dask scheduler to run the work on.
    """

def risk_apply(
    model: Place,
    clinical: Table,
    out: Place,
    /,
    *,
    study: Place | None = None,
    prior: float | None = None,
    imaging: Place | None = None,
    outcome: Label | None = None,
    positive: Label | None = None,
    negative: Values = (),
    session_label: Label | None = None,
    site: Label | None = None,
    follow_up: Label | None = None,
    horizon: float | None = None,
    table: Table | Iterable[Table] = (),
    id_column: Label | None = None,
    missing: Values = (),
    allow: Values = (),
) -> RiskApplyResult:
    """Give each participant's probability, stage by stage, from a fitted or hand-typed risk model.

    Parameters
    ----------
    model : path or result
        A model.json file, the folder that holds it, or the result of `risk_fit`.
    clinical : path or DataFrame
        A table of findings, or a BIDS folder.
    out : path
        The folder to write to.
    study : path
        A TOML file of settings. Keywords override it.

    Other Parameters
    ----------------
    prior : float | None
        Your own probability before any test. Default: the model's.
    imaging : Place | None
        The output folder of `armsclf predict` for these participants.
    outcome : Label | None
        The column of outcomes.
    positive : Label | None
        The outcome's value that is the event to predict.
    negative : Values
        The values that count as no event, if the outcome has more than two.
    session_label : Label | None
        The session whose rows are used, if there are several.
    site : Label | None
        Compare participants within the sites of this column, or 'none'. With `imaging` it is found.
    follow_up : Label | None
        The column of times to the event or the last contact.
    horizon : float | None
        Predict the event by this time, in the units of the follow-up column.
    table : Table | Iterable[Table]
        More tables, whose columns are joined by ID.
    id_column : Label | None
        The column of IDs, where it is not participant_id.
    missing : Values
        Codes for missing values, such as -999, or COLUMN=CODE for one column or pattern.
    allow : Values
        Override these checks. A refusal names its check.
    """

def risk_fit(
    clinical: Table,
    out: Place,
    /,
    *,
    study: Place | None = None,
    stage: Values = (),
    cutoff: Values = (),
    ratios: Values = (),
    family: Label | None = None,
    imaging: Place | None = None,
    imaging_classes: Values = (),
    method: Literal["cautious", "graded", "paper"] = "cautious",
    screening: bool = True,
    alpha: float = 0.05,
    prior: float | None = None,
    low_risk: float = 0.1,
    high_risk: float = 0.9,
    imaging_ratio: Literal["continuous", "binary"] = "continuous",
    folds: int = 5,
    specificity: float = 0.9,
    bootstraps: int = 2000,
    seed: int = 0,
    outcome: Label | None = None,
    positive: Label | None = None,
    negative: Values = (),
    session_label: Label | None = None,
    site: Label | None = None,
    follow_up: Label | None = None,
    horizon: float | None = None,
    table: Table | Iterable[Table] = (),
    id_column: Label | None = None,
    missing: Values = (),
    allow: Values = (),
) -> RiskFitResult:
    """Fit and cross-validate the odds-form risk model on a clinical table or a BIDS folder.

    Parameters
    ----------
    clinical : path or DataFrame
        A table of findings and outcomes, or a BIDS folder.
    out : path
        The folder to write to.
    study : path
        A TOML file of settings. Keywords override it.

    Other Parameters
    ----------------
    stage : Values
        The stages of testing in order, each as NAME=COLUMN,COLUMN.
    cutoff : Values
        Your own definitions of a positive result, such as 'gaf<=50' or 'drug_use=yes'.
    ratios : Values
        Published ratios as COLUMN=LR+,LR-. They are neither screened nor shrunk.
    family : Label | None
        The column of families. A family stays in one fold.
    imaging : Place | None
        The folder of an analysis, whose SVM is the last stage.
    imaging_classes : Values
        The analysis's classes without and with the event, if it has more than two.
    method : Literal["cautious", "graded", "paper"], default 'cautious'
        Cut-offs with shrunken ratios, ratios that follow each value, or the 2016 procedure.
    screening : bool, default True
        Keep only predictors whose AUC differs from 0.5. Graded keeps all.
    alpha : float, default 0.05
        The p-value below which screening keeps a predictor.
    prior : float | None
        The probability before any test. Default: the sample's event rate.
    low_risk : float, default 0.1
        Testing stops at or below this probability.
    high_risk : float, default 0.9
        Testing stops at or above this probability.
    imaging_ratio : Literal["continuous", "binary"], default 'continuous'
        A ratio that follows the SVM's decision value, or LR+ and LR-.
    folds : int, default 5
        Number of folds, unless `imaging` supplies its own.
    specificity : float, default 0.9
        Report the sensitivity at this specificity.
    bootstraps : int, default 2000
        Resamples behind bootstrap intervals.
    seed : int, default 0
        Seed of the folds and the resamples.
    outcome : Label | None
        The column of outcomes.
    positive : Label | None
        The outcome's value that is the event to predict.
    negative : Values
        The values that count as no event, if the outcome has more than two.
    session_label : Label | None
        The session whose rows are used, if there are several.
    site : Label | None
        Compare participants within the sites of this column, or 'none'. With `imaging` it is found.
    follow_up : Label | None
        The column of times to the event or the last contact.
    horizon : float | None
        Predict the event by this time, in the units of the follow-up column.
    table : Table | Iterable[Table]
        More tables, whose columns are joined by ID.
    id_column : Label | None
        The column of IDs, where it is not participant_id.
    missing : Values
        Codes for missing values, such as -999, or COLUMN=CODE for one column or pattern.
    allow : Values
        Override these checks. A refusal names its check.
    """

def run(
    input: Table,
    out: Place,
    /,
    level: Literal["participant", "group"] | None = None,
    *,
    study: Place | None = None,
    dry_run: bool = False,
    name: Label | None = None,
    target: Label = "group",
    task: Literal["classes", "regression"] | None = None,
    classes: Values = (),
    follow_up: Label | None = None,
    horizon: float | None = None,
    covariates: Values | None = None,
    site: Label | None = None,
    family: Label | None = None,
    source: Values = (),
    features: Values = (),
    where: Values = (),
    include: Values = (),
    exclude: Values = (),
    describe: Values = (),
    subgroups: Values = (),
    selection: Literal["ensemble", "best"] = "ensemble",
    components: Literal["search", "none"] | int = "search",
    scale_components: bool = True,
    kernel: Literal["rbf", "linear"] = "rbf",
    rule: Literal["largest", "vote"] = "largest",
    controls: Label | None = None,
    validation: Literal["k-fold", "leave-one-out", "leave-one-site-out"] = "k-fold",
    folds: int = 5,
    repeats: int = 10,
    permutations: int = 5000,
    seed: int = 0,
    scaling: Literal["none", "global"] = "none",
    smoothing: float = 0,
    atlas: Place | None = None,
    atlas_labels: Table | None = None,
    participant_label: Values = (),
    session_label: Label | None = None,
    acquisition_label: Label | None = None,
    reconstruction_label: Label | None = None,
    run_label: Label | None = None,
    brain_masks: Place | None = None,
    table: Table | Iterable[Table] = (),
    id_column: Label | None = None,
    missing: Values = (),
    allow: Values = (),
    template: Place | None = None,
    resolution: float = 1.5,
    register_on: Literal["intensity", "tissues"] = "intensity",
    registration: Literal["elastic", "syn"] = "elastic",
    jobs: int | None = None,
    scheduler: Label | None = None,
) -> RunResult:
    """Take a BIDS folder or a manifest to validated classifiers, and write them to `out`.

    Parameters
    ----------
    input : path or DataFrame
        A BIDS folder, or a manifest of scans, grey-matter maps or features.
    out : path
        The folder to write to. Work that it holds already is not repeated.
    level : "participant" or "group"
        Only make each scan's map, or only analyse the maps. Default: both.
    study : path
        A TOML file of settings. Keywords override it.

    Other Parameters
    ----------------
    dry_run : bool, default False
        Check the settings and tables, write cohort.tsv, and stop.
    name : Label | None
        The analysis's folder name, or the one to run of a study's. Default: the target.
    target : Label, default 'group'
        The column to predict: classes, a number or an event.
    task : Literal["classes", "regression"] | None
        Take the target as 'classes', or as a number: 'regression'. Default: classes.
    classes : Values
        The classes, in order. Default: all, sorted. With `follow_up`: no event, then event.
    follow_up : Label | None
        The column of times to the event, or to the last contact. Fits a Cox model.
    horizon : float | None
        The time by which risks are given. Default: the median follow-up.
    covariates : Values | None
        Columns to regress out, or 'none'. Default: age, sex and, from scans, tiv_ml.
    site : Label | None
        The column of sites or scanners, or 'none'. Default: found by name or in sidecars.
    family : Label | None
        The column of families. A family stays in one fold.
    source : Values
        Data to combine: maps, regions, or NAME=PATTERN,PATTERN for columns. Default: maps.
    features : Values
        Predict from the columns that match these patterns.
    where : Values
        Keep participants who meet every condition, such as 'age<40'.
    include : Values
        Analyse these participants although they failed quality control.
    exclude : Values
        Leave these participants out.
    describe : Values
        More columns, or patterns, for the table of groups.
    subgroups : Values
        Also give the performance by these columns, besides site, sex and thirds of age.
    selection : Literal["ensemble", "best"], default 'ensemble'
        Average the candidate models by their merit, or keep the best one.
    components : Literal["search", "none"] | int, default 'search'
        Number of principal components: 'search', a number, or 'none' for no PCA.
    scale_components : bool, default True
        Scale component scores to unit variance.
    kernel : Literal["rbf", "linear"], default 'rbf'
        The SVMs' kernel.
    rule : Literal["largest", "vote"], default 'largest'
        Decide by the largest absolute decision value, or by majority vote.
    controls : Label | None
        Fit the covariates' effects on this class only.
    validation : Literal["k-fold", "leave-one-out", "leave-one-site-out"], default 'k-fold'
        How participants are held out.
    folds : int, default 5
        Number of folds of k-fold validation.
    repeats : int, default 10
        Splits into folds, over which predictions are averaged.
    permutations : int, default 5000
        Permutations; 0 skips the test.
    seed : int, default 0
        Seed of the folds and the permutations.
    scaling : Literal["none", "global"], default 'none'
        'global' divides each map by its grey-matter volume.
    smoothing : float, default 0
        Smooth the maps by this FWHM, in millimetres.
    atlas : Place | None
        A label image in MNI space, to name clusters in place of CerebrA.
    atlas_labels : Table | None
        A table of the atlas's index and name columns.
    participant_label : Values
        Take only these participants.
    session_label : Label | None
        The session whose scans are used.
    acquisition_label : Label | None
        Use only scans with this acq- label.
    reconstruction_label : Label | None
        Use only scans with this rec- label.
    run_label : Label | None
        Use only scans with this run- index.
    brain_masks : Place | None
        A folder of your own brain masks, one for each scan.
    table : Table | Iterable[Table]
        More tables, whose columns are joined by ID.
    id_column : Label | None
        The column of IDs, where it is not participant_id.
    missing : Values
        Codes for missing values, such as -999, or COLUMN=CODE for one column or pattern.
    allow : Values
        Override these checks. A refusal names its check.
    template : Place | None
        A T1 brain without skull in MNI space. Default: ICBM152 2009a.
    resolution : float, default 1.5
        Voxel size of the maps, in millimetres.
    register_on : Literal["intensity", "tissues"], default 'intensity'
        Warp the T1 image, or the 2009 paper's 10/150/250 tissue image.
    registration : Literal["elastic", "syn"], default 'elastic'
        The built-in elastic warp, or ANTs' SyN.
    jobs : int | None
        Workers. Default: as many as CPUs and memory allow.
    scheduler : Label | None
        Address of a Dask scheduler to run the work on.
    """

def simulate_cohort(
    out: Place,
    /,
    *,
    kind: Literal["scans", "maps"] = "scans",
    groups: Mapping[str, int] = {"control": 10, "non-transition": 10, "transition": 10},
    effect: float = 0.35,
    spacing: float = 2.0,
    unscanned: int = 0,
    seed: int = 0,
) -> Path:
    """Write a simulated cohort with planted grey-matter loss, as an `input` for `run`.

    Parameters
    ----------
    out : path
        The folder to write to.

    Other Parameters
    ----------------
    kind : Literal["scans", "maps"], default 'scans'
        Whole-head T1 scans, or grey-matter maps.
    groups : Mapping[str, int], default {'control': 10, 'non-transition': 10, 'transition': 10}
        Participants in each group. The second has a temporal loss, the third a frontal one too.
    effect : float, default 0.35
        Mean share of grey matter lost at those places.
    spacing : float, default 2.0
        Voxel size, in millimetres.
    unscanned : int, default 0
        More participants of the later groups, with clinical data only.
    seed : int, default 0
        Cohorts with different seeds share nobody.
    """
