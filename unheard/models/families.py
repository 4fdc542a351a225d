"""The models by name. They load on demand, so a night with a linear champion skips torch."""

from pkgutil import resolve_name
from typing import Any

from unheard.models.base import Model

FAMILIES = {
    "role_linear": "unheard.models.role_linear:RoleLinear",
    "ngram": "unheard.models.ngram:Ngram",
    "valence": "unheard.models.valence:Valence",
    "turn_network": "unheard.lightning_modules.turn_network:TurnNetwork",
    "token_network": "unheard.lightning_modules.token_network:TokenNetwork",
}


def family_named(name: str) -> type[Model[Any]]:
    if name not in FAMILIES:
        raise ValueError(f"there is no model {name!r}; choose from {', '.join(FAMILIES)}")
    family: type[Model[Any]] = resolve_name(FAMILIES[name])
    return family
