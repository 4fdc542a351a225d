"""How far the survey is from the whole picture, with honest ranges."""

from unheard.estimation.api import Analysis, analyse, estimate_bias
from unheard.estimation.health import calibration_table, check_health
from unheard.estimation.restatement import restatements
from unheard.estimation.results import BiasEstimate, Csat, Health, Interval

__all__ = [
    "Analysis",
    "BiasEstimate",
    "Csat",
    "Health",
    "Interval",
    "analyse",
    "calibration_table",
    "check_health",
    "estimate_bias",
    "restatements",
]
