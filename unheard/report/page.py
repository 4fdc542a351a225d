"""The report as one HTML page, with no script and nothing to fetch."""

import re
from collections.abc import Callable
from datetime import datetime
from functools import cache
from html import unescape
from zoneinfo import ZoneInfo

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import escape

from unheard.followup import advice
from unheard.report import accounting, formats, group_charts, trend_charts
from unheard.report.analyses.candidates import RECENT_DAYS, USUAL_LIMIT
from unheard.report.analyses.phrases import MIN_CUSTOMERS
from unheard.report.analyses.skipped import Skipped
from unheard.report.content import Report
from unheard.report.naming import sentence_case
from unheard.report.opening import SYNTHETIC, opening
from unheard.report.response_curve import response_curve
from unheard.report.seen import what_is_seen
from unheard.report.tiles import tiles

_REVIEW = re.compile(r'(?s)<section id="review">.*?</h2>(.*?)</section>')
_EXAMPLES = re.compile(r'(?s)<p class="examples">.*?</p>')


def render(report: Report) -> str:
    now, zone = report.now, ZoneInfo(report.timezone)

    def local(moment: datetime) -> str:
        there = moment.astimezone(zone)
        return f"{formats.day(there)}, {there:%H:%M}"

    template = _templates().get_template("page.html.jinja")
    page = template.render(
        report=report,
        now=now,
        bias=now.analysis.bias,
        csat=now.analysis.csat,
        history=report.analysis.scored,
        outlook=report.outlook,
        planning=advice,
        champion=report.champion,
        opening=opening(report, now),
        history_opening=opening(report, report.history),
        funnel=accounting.funnel(now.analysis.bias),
        seen=what_is_seen(now),
        curve=response_curve(now.analysis),
        trend=trend_charts.trend_charts(report.analysis),
        tiles=tiles(report.analysis, report.changed_wording),
        restatements=trend_charts.notable_restatements(report.restatements),
        segments=group_charts.segment_charts(now.analysis),
        history_segments=group_charts.segment_charts(report.analysis) if now.is_part else [],
        worse_segments=group_charts.worse_segments(now.analysis),
        reasons=group_charts.reasons(now.analysis),
        review=group_charts.described_review(report.review, report.analysis, USUAL_LIMIT),
        local=local,
    )
    return "".join(f"{line.strip()}\n" for line in page.split("\n") if line.strip())


def listed_sessions(html: str) -> list[str]:
    """The ids on a published page: those of the review list, and the alerts' examples."""
    return [*map(unescape, re.findall(r"(?s)<code><bdi>(.*?)</bdi>", html))]


def without_sessions(html: str) -> str:
    gone = '<p class="skipped">This list was removed, since it held details that had to go.</p>'
    html = _EXAMPLES.sub(gone, html)
    if not (review := _REVIEW.search(html)):
        return html
    return f"{html[: review.start(1)]}\n{gone}\n{html[review.end(1) :]}"


def with_file_names_edited(html: str, edit: Callable[[str], str]) -> str:
    """A published page, with a change to each name in its list of files that were left out."""
    return re.sub(
        r'(?s)(?<=<code class="file">).*?(?=</code>)',
        lambda name: escape(edit(unescape(name[0]))),
        html,
    )


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("unheard.report"),
        autoescape=True,
        undefined=StrictUndefined,
    )
    templates.tests["skipped"] = lambda value: isinstance(value, Skipped)
    templates.filters |= {
        write.__name__: write
        for write in (
            *(formats.percent, formats.number, formats.counted, formats.day, formats.period),
            *(formats.points, formats.shortened, sentence_case),
        )
    }
    templates.globals |= {
        "span": formats.span,
        "point_span": formats.point_span,
        "p_value": formats.p_value,
        "wait_band": formats.wait_band,
        "axis_end": formats.axis_end,
        "SYNTHETIC": SYNTHETIC,
        "MIN_CUSTOMERS": MIN_CUSTOMERS,
        "RECENT_DAYS": RECENT_DAYS,
    }
    return templates
