"""`armsclf demo`: every step of a study, on simulated heads and simulated clinical findings."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Group, RenderableType
from rich.rule import Rule
from rich.text import Text

from armsclf.errors import InputError
from armsclf.settings.execution import ExecutionSettings
from armsclf.settings.risk import RiskApplySettings, RiskFitSettings
from armsclf.settings.run import DemoSettings, PredictSettings, RunSettings, SimulationSettings
from armsclf.store.claims import claim, is_study
from armsclf.store.dataset import is_simulated, refuse_foreign_dataset
from armsclf.store.results import finished_analyses, results_record
from armsclf.workflows.predict.cohort import predict_cohort
from armsclf.workflows.predict.results import PredictResult
from armsclf.workflows.risk import RiskApplyResult, RiskFitResult, apply_risk, fit_risk
from armsclf.workflows.run.overview import refresh_overview
from armsclf.workflows.run.results import AnalysisResult, RunResult
from armsclf.workflows.run.study import run_study
from armsclf.workflows.simulate import write_cohort

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SIMULATED = "All data in this demo are simulated. Its figures say nothing about real people."
MAIN_ANALYSIS, TRAINING_COHORT = "group", "sourcedata/cohort"
VALIDATION, RISK, APPLIED = "validation", "risk", "risk-applied"
_GROUPS = ("control", "non-transition", "transition")
_CLINICAL = "clinical=positive_symptoms,negative_symptoms,functioning"
_STAGES = ("history=age,sex,drug_use", _CLINICAL, "blood=omega_3")


@dataclass(frozen=True, eq=False)
class DemoResult:
    """The result of each step: `run`, `validation` (of `predict`), `risk` and `applied`.

    `more` is the run with a fused model and a time to transition.
    """

    run: RunResult
    validation: PredictResult
    risk: RiskFitResult
    applied: RiskApplyResult
    more: RunResult

    @property
    def analyses(self) -> dict[str, AnalysisResult]:
        """Those of `run` and of `more`."""
        return {**self.run.analyses, **self.more.analyses}

    @property
    def analysis(self) -> AnalysisResult:
        """The main one."""
        return self.run.analysis

    @property
    def failed(self) -> list[str]:
        return [*self.run.failed, *self.validation.failed]

    def summary(self) -> RenderableType:
        steps: dict[str, Any] = {
            "run": self.run,
            "run, with several sources and with follow-up": self.more,
            "predict": self.validation,
            "risk fit": self.risk,
            "risk apply": self.applied,
        }
        parts = (
            part for name, step in steps.items() for part in (Rule(Text(f"armsclf {name}")), step.summary())
        )
        return Group(*parts, Rule(), Text(SIMULATED))

    def plot(self, kind: str = "confusion") -> "Figure":
        return self.run.plot(kind)

    def __fspath__(self) -> str:
        return str(self.run.out)

    def _repr_html_(self) -> str:
        return "".join(
            step._repr_html_() for step in (self.run, self.more, self.validation, self.risk, self.applied)
        )


def run_demo(out: Path, settings: DemoSettings) -> DemoResult:
    _refuse_real_work(out)
    print(SIMULATED, file=sys.stderr)
    execution, seed = settings.part(ExecutionSettings).model_dump(), settings.seed
    trained = SimulationSettings(groups=dict.fromkeys(_GROUPS, settings.group_size), unscanned=80, seed=seed)
    new = SimulationSettings(groups=dict(zip(_GROUPS, (4, 2, 2), strict=True)), seed=seed ^ 1)
    cohort = write_cohort(out / TRAINING_COHORT, trained)
    new_people = write_cohort(out / "sourcedata" / "new-people", new)

    shared = {"resolution": 2, "permutations": settings.permutations, "seed": seed, **execution}
    fused = shared | {"target": "transition", "source": ("maps", _CLINICAL)}
    over_time = RunSettings(**fused, name="time-to-transition", follow_up="months", horizon=24)
    # First, so that OUT's own page and cohort.tsv end up describing the main study.
    more = run_study(cohort / "at-risk.tsv", out, None, [RunSettings(**fused, name="fused"), over_time])
    run = run_study(cohort, out, None, [RunSettings(**shared)])
    validation = predict_cohort(
        run.analysis.model, new_people, out / VALIDATION, PredictSettings(**execution)
    )
    stages = RiskFitSettings(
        outcome="group",
        positive=_GROUPS[2],
        stage=_STAGES,
        imaging=run.analysis.folder,
        imaging_classes=_GROUPS[1:],
        seed=seed,
    )
    risk = fit_risk(cohort / "clinical.tsv", out / RISK, stages)
    scans = RiskApplySettings(imaging=validation.folder)
    applied = apply_risk(out / RISK / "model.json", new_people / "clinical.tsv", out / APPLIED, scans)
    refresh_overview(claim(out, "run"), "scans", (), simulated=True)  # to link to the later steps
    return DemoResult(run, validation, risk, applied, more)


def _refuse_real_work(out: Path) -> None:
    """Simulated data must not get among real ones, so the folder is new to armsclf or an earlier demo's."""
    has_real_scans = any(not path.name.startswith("sub-sim") for path in out.glob("sub-*"))
    has_real_analyses = not all(one.simulated for one in finished_analyses(out).values())
    has_own_study = is_study(out) and not is_simulated(out / TRAINING_COHORT)
    if results_record(out) or has_real_scans or has_real_analyses or has_own_study:
        raise InputError(f"{out} holds work that is not the demo's. Give `armsclf demo` a new folder.")
    refuse_foreign_dataset(out)
    claim(out, "run")
