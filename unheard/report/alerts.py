"""An alert as it is told: how much, since when, where, in which phrases and in which chats."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from hashlib import blake2b
from typing import Any

import polars as pl

from unheard.estimation.comparisons.alert import Alert, Place
from unheard.estimation.comparisons.mix import mix_columns
from unheard.report import sentences
from unheard.report.formats import counted, day
from unheard.report.naming import group_name, sentence_case

_MOST_NAMED = 3


@dataclass(frozen=True)
class Told:
    alert: Alert
    id: str
    phrases: Sequence[str]
    chats: pl.DataFrame  # `session_id` as it may be published, and `_link`

    @property
    def figures(self) -> dict[str, Any]:
        return self.alert.rise.columns() | mix_columns(self.alert.mix)

    @property
    def title(self) -> str:
        alert = self.alert
        where = group_name(*alert.place) if alert.place else "the whole desk"
        since, through = (day(it, year=False) for it in (alert.since, alert.through))
        how = sentences.verdict(self.figures)[1].lower()
        if not alert.is_open:
            return f"Now over, from {since} to {through}: {where}, {how}."
        if alert.baseline:
            return f"{sentence_case(how)} since {since}: {where}."
        return f"New since {since}, and {how.replace('worse', 'worse than the rest')}: {where}."

    @property
    def evidence(self) -> list[str]:
        first, *others = sentences.sizes(self.figures)
        return [
            f"{first.removesuffix('.')} in the share dissatisfied." if "point" in first else first,
            *others,
            *([] if self.alert.place else sentences.mix(self.figures)),
            *sentences.carried_by(self.phrases),
        ]

    @property
    def background(self) -> list[str]:
        alert, rise = self.alert, self.alert.rise
        days = (day(it, year=False) for it in alert.baseline or ())
        others = f"from {' to '.join(days)}" if alert.baseline else "others of the same days"
        lines = [
            f"This holds {counted(rise.chats, 'chat')} against {rise.other_chats:,} {others}. "
            f"It first showed in the data of {day(alert.raised_on, year=False)}."
        ]
        if alert.place:
            lines += sentences.mix(self.figures)
        if also := [group_name(*it) if it else "the whole desk" for it in alert.also]:
            more = f" and {len(also) - _MOST_NAMED} more" if also[_MOST_NAMED:] else ""
            lines.append(f"The same rise shows in {', '.join(also[:_MOST_NAMED])}{more}.")
        return lines

    def to_dict(self) -> dict[str, Any]:
        alert = self.alert
        return {
            "id": self.id,
            "status": "open" if alert.is_open else "ended",
            **_place(alert.place),
            **{it: getattr(alert, it).isoformat() for it in ("since", "through", "raised_on")},
            "baseline": alert.baseline
            and {"start": alert.baseline[0].isoformat(), "end": alert.baseline[1].isoformat()},
            "sessions": alert.rise.chats,
            **self.figures,
            "also": [*map(_place, alert.also)],
            "phrases": list(self.phrases),
            "chats": self.chats.select("session_id", link="_link").to_dicts(),
            "text": " ".join([self.title, *self.evidence]),
        }


def with_ids(
    alerts: Sequence[Alert], earlier: Sequence[Mapping[str, Any]]
) -> Iterator[tuple[Alert, str]]:
    """An alert keeps the id under which the last report told of it, so that it is sent once."""
    unclaimed = {told["id"]: told for told in earlier}
    for alert in alerts:
        same = [it for it, told in unclaimed.items() if alert.continues(_as_alert(alert, told))]
        same.sort(key=lambda it: _as_alert(alert, unclaimed[it]).place != alert.place)
        if same:
            del unclaimed[same[0]]
        name = f"{alert.place} {alert.raised_on}".encode(errors="replace")
        yield alert, same[0] if same else blake2b(name, digest_size=6).hexdigest()


def _as_alert(like: Alert, told: Mapping[str, Any]) -> Alert:
    place, *also = (
        it["attribute"] and (it["attribute"], it["value"]) for it in (told, *told["also"])
    )
    since, raised_on = (date.fromisoformat(told[name]) for name in ("since", "raised_on"))
    return replace(like, place=place, also=tuple(also), since=since, raised_on=raised_on)


def _place(place: Place) -> dict[str, str | None]:
    return dict(zip(("attribute", "value"), place or (None, None), strict=True))
