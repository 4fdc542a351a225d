"""The assumptions that the range spans. A new one is a file here, and an entry in `METHODS`."""

from unheard.estimation.methods.base import Method
from unheard.estimation.methods.joint import Joint
from unheard.estimation.methods.selection import Selection
from unheard.estimation.methods.sensitivity import Sensitivity
from unheard.estimation.methods.transcript import Transcript

# The first is the anchor: no data can refute it, and the point estimate falls back on it.
METHODS: dict[str, type[Method]] = {
    "transcript": Transcript,
    "selection": Selection,
    "joint": Joint,
    "sensitivity": Sensitivity,
}
