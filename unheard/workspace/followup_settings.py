"""What the user can set about follow-up."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field


class FollowupSettings(BaseModel):
    """Whom to ask again, and how often."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    budget: int | None = Field(
        None, ge=1, description="Invitations to draw each night. Unset, the night draws none."
    )
    cool_down_days: float = Field(
        90, ge=0, le=36_500, description="Days before an invited customer may be invited again."
    )
    max_age_days: float | None = Field(
        14,
        gt=0,
        le=36_500,
        description="The oldest chat to ask about, and the oldest invitation to call about, "
        "counted back from the newest data. Unset, there is no limit.",
    )
    do_not_contact: Path | None = Field(
        None, description="A file of customer or session ids that are never invited."
    )
    reply_rate: float = Field(
        0.2,
        gt=0,
        le=1,
        description="The share of invitees that the planner expects to answer, "
        "until real answers show it.",
    )
    call_reply_rate: float = Field(
        0.6, gt=0, le=1, description="The same for the calls of a second wave."
    )
    call_cost: float = Field(
        10, gt=0, le=10_000, description="How many invitations cost as much as one call."
    )
    start_attributes: tuple[str, ...] | None = Field(
        None,
        description="The attributes known when a chat starts, for feature cells. Unset, those "
        "with a usual name are taken: channel, country, device, language, plan and the like.",
    )
    max_cells: int = Field(
        2_000, ge=16, le=100_000, description="The most feature cells to cut the visitors into."
    )
    cell_share: float = Field(
        0.2, gt=0, le=1, description="The share of visitors that the exported cells should match."
    )
