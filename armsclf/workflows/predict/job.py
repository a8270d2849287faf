"""A saved model and the new people, and all that can be checked before any is scored."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from armsclf.cohort import Cohort, Failures, Selection, load_cohort, select_for_model, with_volumes
from armsclf.cohort.loading import has_images
from armsclf.cohort.tables.identifiers import resolve_ids
from armsclf.errors import InputError, Problems, did_you_mean, listing
from armsclf.settings.cohort import SelectionSettings
from armsclf.settings.run import PredictSettings
from armsclf.store.classifier import SavedModel
from armsclf.store.dataset import is_simulated, refuse_foreign_dataset
from armsclf.workflows.map_files import images_of, recipe_of
from armsclf.workflows.volumes import expected_volumes, sums_table

FEWEST_CONTROLS = 5

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Job:
    model: SavedModel
    cohort: Cohort
    settings: PredictSettings
    simulated: bool

    @classmethod
    def of(cls, model: SavedModel, source: Path, settings: PredictSettings) -> "Job":
        cohort = load_cohort(source, settings, model.needs_images, settings.where)
        if len(model.sources) > 1 and not has_images(cohort):  # The other sources may do.
            cohort = load_cohort(source, settings, False, settings.where)
        return cls(
            model,
            _with_expected_volumes(cohort, model),
            settings,
            model.origin.simulated or is_simulated(source),
        )

    @property
    def explains_all(self) -> bool:
        return [each.lower() for each in self.settings.explain] == ["all"]

    @cached_property
    def explained(self) -> set[str]:
        ids = self.cohort.people.ids
        return set(ids) if self.explains_all else resolve_ids(self.settings.explain, ids, "--explain")

    def select(self, failures: Failures | None = None) -> Selection:
        origin, settings = self.model.origin, self.settings

        def if_present(column: str | None) -> str | None:
            return column if column and self.cohort.people.find(column) else None

        selection = select_for_model(
            self.cohort,
            SelectionSettings(**settings.model_dump(include={"where", "include", "exclude", "subgroups"})),
            self.model.needs,
            settings.target or if_present(origin.target),
            origin.follow_up and (settings.follow_up or if_present(origin.follow_up)),
            failures,
        )
        if selection.problems:
            raise InputError(*selection.problems)
        return selection

    def checked(self, out: Path) -> Selection:
        problems = Problems()
        if self.cohort.images == "scans":
            with problems.gathering():
                refuse_foreign_dataset(out)
            if self.model.origin.recipe is None:
                problems.add(
                    "The model was trained on another program's maps, so armsclf cannot make matching ones "
                    "from scans. Make the maps in the same way, "
                    "and list them in the 'map' column of a manifest."
                )
        with problems.gathering():
            _ = self.explained  # An unknown ID must not wait until the scans are processed.
        with problems.gathering():
            selection = self.select()
            if self.settings.correct_shift:
                with problems.gathering():
                    self.check_controls(selection.scored.labels.count(self.settings.correct_shift))
            if self.cohort.images == "maps":
                _check_maps(self.model, images_of(selection.scored))
        problems.raise_if_any()
        for note in selection.notes:
            logger.warning("%s", note)
        return selection

    def check_controls(self, count: int) -> None:
        name, classes = str(self.settings.correct_shift), self.model.classes
        if not classes:
            raise InputError(
                "--correct-shift needs a class of controls, and this model has no classes. Leave it out, "
                "also of a study file’s [predict]."
            )
        if name not in classes:
            raise InputError(
                f"--correct-shift: '{name}' is not one of the model's classes, {listing(classes)}."
                f"{did_you_mean(name, classes)}"
            )
        if count < FEWEST_CONTROLS:
            raise InputError(
                f"--correct-shift needs at least {FEWEST_CONTROLS} new participants labelled '{name}', and "
                f"there are {count}. Name the column of labels with --target, or add controls."
            )


def _with_expected_volumes(cohort: Cohort, model: SavedModel) -> Cohort:
    """The model gets volumes of the kind that it was trained on, and none in the place of a user's column."""
    origin, needs = model.origin, model.needs
    volumes = (
        sums_table({})
        if origin.measured and origin.measured_as_sums and cohort.images
        else expected_volumes(cohort, False)
    )
    if volumes is None:
        if cohort.images and (lacking := [name for name in origin.measured if not cohort.people.find(name)]):
            raise InputError(
                f"The model needs {listing(lacking, most=3)}, which armsclf measures in T1 scans, and the "
                ".json files beside these maps lack that. Give the scans, "
                "or make their maps again with this armsclf."
            )
        return cohort
    used = [*needs.covariates, *(name for names in needs.sources.values() for name in names)]
    return with_volumes(cohort, volumes, origin.measured, withheld=set(used) - set(origin.measured))


def _check_maps(model: SavedModel, maps: Mapping[str, Path]) -> None:
    wanted = model.origin.recipe
    if wanted and (others := [who for who, path in maps.items() if recipe_of(path) != wanted]):
        found = recipe_of(maps[others[0]])
        cause = (
            f"differs in {listing(wanted.differences(found))}"
            if found
            else "has no .json file from armsclf beside it"
        )
        raise InputError(
            f"The maps of {listing(others)} were not made with the model's settings: {maps[others[0]].name} "
            f"{cause}. Give the T1 scans instead, and they are processed as the model's were."
        )
