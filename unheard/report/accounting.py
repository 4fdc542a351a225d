"""Where every session went."""

from dataclasses import dataclass

from unheard.estimation import BiasEstimate


@dataclass(frozen=True)
class Stage:
    name: str
    sessions: int
    lost: int = 0
    why: str = ""


def funnel(bias: BiasEstimate) -> list[Stage]:
    """From all sessions down to the rated ones. A stage that loses none is left out."""
    stages = [Stage("All chats", bias.sessions + bias.pending)]
    for lost, why, left in [
        (bias.never_offered.sessions, "never offered a survey", "Offered a survey"),
        (bias.pending, "recent, and may yet be rated", "Rated, or had time to be"),
        (bias.unrated, "never rated", "Rated"),
    ]:
        if lost or left == "Rated":
            stages.append(Stage(left, stages[-1].sessions - lost, lost, why))
    return stages
