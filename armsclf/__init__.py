"""From T1 scans to a validated classifier and a likelihood-ratio risk model.

`run`, `predict`, `risk_fit`, `risk_apply` and `demo` are the commands, and `load` opens their results again.
`ArmsClassifier`, `ArmsRegressor` and `ArmsSurvival` are their models, as scikit-learn estimators.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "commands": ["demo", "load", "predict", "risk_apply", "risk_fit", "run", "simulate_cohort"],
        "errors": ["InputError", "ScanError"],
        "learning.estimators": ["ArmsClassifier", "ArmsRegressor", "ArmsSurvival"],
    },
)
