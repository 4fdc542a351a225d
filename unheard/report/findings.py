"""A night's findings as plain sentences, for the terminal, the digest and Prefect."""

from unheard.report.content import Report
from unheard.report.group_charts import reasons, worse_segments
from unheard.report.tiles import tiles

_MOST_NAMED = 3


def findings(report: Report) -> list[str]:
    said = [
        tile.sentence
        for tile in tiles(report.analysis, report.changed_wording)
        if tile.grain == "week" or tile.is_news
    ]
    if worse := worse_segments(report.now.analysis):
        more = f" and {len(worse) - _MOST_NAMED} more" if worse[_MOST_NAMED:] else ""
        said.append(f"Clearly worse than the rest: {', '.join(worse[:_MOST_NAMED])}{more}.")
    if named := [
        row["name"][0].lower() + row["name"][1:] + " (among raters)" * row["of_raters"]
        for row in reasons(report.now.analysis)
    ]:
        said.append(f"Most extra unhappy chats go with: {'; '.join(named[:_MOST_NAMED])}.")
    return said
