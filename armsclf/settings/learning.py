"""Settings of the classifier and of its validation."""

from typing import Literal

from pydantic import Field, PositiveInt

from armsclf.settings.base import Cell, Settings


class LearningSettings(Settings):
    """Classifier"""

    selection: Literal["ensemble", "best"] = Field(
        "ensemble", description="Average the candidate models by their merit, or keep the best one."
    )
    components: Literal["search", "none"] | PositiveInt = Field(
        "search", description="Number of principal components: 'search', a number, or 'none' for no PCA."
    )
    scale_components: bool = Field(True, description="Scale component scores to unit variance.")
    kernel: Literal["rbf", "linear"] = Field("rbf", description="The SVMs' kernel.")
    rule: Literal["largest", "vote"] = Field(
        "largest", description="Decide by the largest absolute decision value, or by majority vote."
    )
    controls: Cell | None = Field(None, description="Fit the covariates' effects on this class only.")
    validation: Literal["k-fold", "leave-one-out", "leave-one-site-out"] = Field(
        "k-fold", description="How participants are held out."
    )
    folds: int = Field(5, ge=3, le=20, description="Number of folds of k-fold validation.")
    repeats: int = Field(
        10, ge=1, le=1000, description="Splits into folds, over which predictions are averaged."
    )
    permutations: int = Field(5000, ge=0, le=1_000_000, description="Permutations; 0 skips the test.")
    seed: int = Field(0, ge=0, lt=2**32, description="Seed of the folds and the permutations.")

    @property
    def n_splits(self) -> int:
        return self.repeats if self.validation == "k-fold" else 1
