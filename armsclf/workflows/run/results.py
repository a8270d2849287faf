"""What `run` returns: views of its output files that show and plot themselves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import nibabel as nib
import pandas as pd
from rich.console import Group, RenderableType
from rich.text import Text

from armsclf import report
from armsclf.arrays import Volume
from armsclf.errors import InputError, listing
from armsclf.store.classifier import MODEL_NAME
from armsclf.store.files import read_json, read_tsv
from armsclf.store.metrics import METRICS_NAME, AnalysisMetrics, read_analysis_metrics
from armsclf.workflows.result_folder import (
    ModelResult,
    ResultFolder,
    are_numbers,
    typed_table,
    with_numbers_as_ids,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from armsclf.workflows.run.plans import Plan


class AnalysisResult(ModelResult):
    """One finished analysis."""

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """The content of metrics.json."""
        return read_json(self.folder / METRICS_NAME)

    @cached_property
    def _metrics(self) -> AnalysisMetrics:
        return read_analysis_metrics(self.folder)

    @property
    def model(self) -> Path:
        """The path of the final model, trained on everyone."""
        return self.folder / MODEL_NAME

    @property
    def failed(self) -> dict[str, str]:
        """Why each participant failed whose data could not be used."""
        reasons = {entry.participant_id: entry.reason for entry in self._metrics.left_out}
        return {
            who: reasons.get(who, "failed quality control in one source: see qc.tsv")
            for who in self._metrics.failed
        }

    @cached_property
    def patterns(self) -> dict[str, "report.MapPattern"]:
        """Each pair's pattern map and clusters. Empty for a feature table, which has `weights`."""
        return self._patterns(self._stems)

    @cached_property
    def weights(self) -> dict[str, pd.DataFrame]:
        """Each pair's table of the features' weights."""
        return self._tables("patterns", "features", self._stems)

    @cached_property
    def voxelwise(self) -> dict[str, "report.VoxelwiseMaps"]:
        """Each pair's t-map, family-wise p-values and clusters. Empty without maps or permutations."""
        return self._voxelwise(self._stems)

    @cached_property
    def effects(self) -> dict[str, pd.DataFrame]:
        """Each pair's effect sizes and p-values, of the regions or of a table's columns."""
        return self._tables("voxelwise", "regions", self._stems)

    @cached_property
    def content(self) -> "report.AnalysisContent":
        permutations = self.folder / "permutations.tsv"
        stems = [part.stem for part in report.drawn_parts(self._metrics)]
        patterns = self._patterns(stems)
        return report.AnalysisContent(
            self._metrics,
            self._reported_predictions,
            typed_table(permutations) if permutations.exists() else None,
            read_tsv(self.folder / "groups.tsv"),
            patterns,
            self._tables("patterns", "features", stems),
            self._background() if patterns else None,
            self._voxelwise(stems),
            self._tables("voxelwise", "regions", stems),
            self.subgroups,
        )

    def summary(self) -> RenderableType:
        """What the command prints, for `rich.print`."""
        content = report.AnalysisContent(self._metrics, self._reported_predictions, subgroups=self.subgroups)
        tables = report.analysis_summary(content)
        return Group(tables, Text(f"Report: {self.report}", overflow="fold"))

    def plot(self, kind: str | None = None) -> "Figure":
        """Draw one of the report's figures, such as roc, patterns or voxelwise. Default: the first."""
        return report.plot_analysis(self.content, kind)

    @property
    def _stems(self) -> list[str]:
        metrics = self._metrics
        return [metrics.stem(contrast, source) for source in metrics.inputs for contrast in metrics.contrasts]

    def _tables(self, folder: str, kind: str, stems: Sequence[str]) -> dict[str, pd.DataFrame]:
        paths = {stem: self.folder / folder / f"{stem}_{kind}.tsv" for stem in stems}
        return {stem: typed_table(path) for stem, path in paths.items() if path.exists()}

    def _patterns(self, stems: Sequence[str]) -> dict[str, "report.MapPattern"]:
        return {
            stem: report.MapPattern(self._volume(f"patterns/{stem}_pattern"), clusters)
            for stem, clusters in self._tables("patterns", "clusters", stems).items()
        }

    def _voxelwise(self, stems: Sequence[str]) -> dict[str, "report.VoxelwiseMaps"]:
        return {
            stem: report.VoxelwiseMaps(
                self._volume(f"voxelwise/{stem}_t"), self._volume(f"voxelwise/{stem}_pfwe"), clusters
            )
            for stem, clusters in self._tables("voxelwise", "clusters", stems).items()
        }

    def _volume(self, name: str) -> Volume:
        image: Any = nib.load(self.folder / f"{name}.nii.gz")
        return Volume(image.get_fdata(dtype="float32"), image.affine)

    def _background(self) -> Volume:
        from armsclf.imaging import load_template
        from armsclf.settings.imaging import ImagingSettings

        own = self._metrics.settings.template
        return load_template(ImagingSettings(template=own if own and own.exists() else None)).t1


@dataclass(frozen=True, eq=False, repr=False)
class RunResult:
    """What `run` made in the folder `out`.

    `analyses` has each `AnalysisResult` by its name. `cohort` and `qc` are cohort.tsv and qc.tsv, and
    `failed` says why each participant failed whose data could not be used.
    """

    out: Path
    cohort: pd.DataFrame
    qc: pd.DataFrame | None = None
    analyses: Mapping[str, AnalysisResult] = field(default_factory=dict)
    failed: Mapping[str, str] = field(default_factory=dict)
    planned: "Sequence[Plan] | None" = None  # only of a dry run

    @property
    def analysis(self) -> AnalysisResult:
        """The analysis of a run that made just one."""
        if len(self.analyses) != 1:
            raise InputError(f"This run made {len(self.analyses)} analyses. Choose one from `.analyses`.")
        return next(iter(self.analyses.values()))

    @property
    def volumes(self) -> pd.DataFrame:
        """Each participant's TIV, and their global and regional volumes."""
        return self._files.table("volumes")

    @property
    def report(self) -> Path:
        """The path of the overview, which links to each analysis's report."""
        return self._files.report

    @property
    def _files(self) -> ResultFolder:
        return ResultFolder(self.out, numeric_ids=self.cohort["participant_id"].dtype.kind in "if")

    def summary(self) -> RenderableType:
        """What the command prints, for `rich.print`."""
        return Group(*map(Text, self._lines()), *(each.summary() for each in self.analyses.values()))

    def plot(self, kind: str | None = None) -> "Figure":
        """A figure of the one analysis."""
        return self.analysis.plot(kind)

    def opened(self, has_text_ids: bool = False) -> "RunResult":
        """The result as its caller gets it: see `ResultFolder.opened`."""
        result = replace(
            self, analyses={name: each.opened(has_text_ids) for name, each in self.analyses.items()}
        )
        if has_text_ids or not are_numbers(self.cohort):
            return result
        quality = None if self.qc is None else with_numbers_as_ids(self.qc)
        return replace(result, cohort=with_numbers_as_ids(self.cohort), qc=quality)

    def __fspath__(self) -> str:
        return str(self.out)

    def __repr__(self) -> str:
        return f"RunResult(out={str(self.out)!r}, analyses={list(self.analyses)}, failed={list(self.failed)})"

    def _repr_html_(self) -> str:
        if self.planned is not None:
            return str(self.cohort.to_html(max_rows=30))
        pages = self.analyses.values() or [self._files]
        return "".join(each._repr_html_() for each in pages)

    def _lines(self) -> list[str]:
        if self.planned is not None:
            lines = [
                f"Dry run: no problem found. {self.out / 'cohort.tsv'} lists {len(self.cohort)} participants."
            ]
            for plan in self.planned:
                labels, others = plan.selection.training.labels, len(plan.selection.unlabelled)
                sizes = listing(f"{name} {labels.count(name)}" for name in plan.selection.classes)
                sizes = sizes or f"{len(labels)} to train on"
                lines.append(
                    f"{plan.name}: {sizes}; {others} only scored; {len(plan.selection.left_out)} left out."
                )
                lines += [f"{who} {why}" for who, why in plan.failed.items()]
            return lines
        if self.qc is None:
            return [f"{who} {why}" for who, why in self.failed.items()]
        counts = ", ".join(
            f"{(self.qc['status'] == status).sum()} {status}" for status in ("pass", "warn", "fail")
        )
        judged = "Scans" if "stage" in self.qc else "Quality control"
        overview = f"{judged}: {counts}. See {self.report}"
        return [overview, *(f"{who} {why}" for who, why in self.failed.items()), ""]
