"""The report as one HTML page, with no script and nothing to fetch."""

import re
from collections.abc import Callable
from datetime import datetime
from functools import cache
from html import unescape
from zoneinfo import ZoneInfo

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import escape

from unheard.report import accounting, breakdowns, formats
from unheard.report.analyses.phrases import MIN_CUSTOMERS
from unheard.report.analyses.review import RECENT_DAYS
from unheard.report.analyses.skipped import Skipped
from unheard.report.content import Report
from unheard.report.opening import SYNTHETIC, opening

_REVIEW = re.compile(r'(?s)<section id="review">.*?</h2>(.*?)</section>')


def render(report: Report) -> str:
    analysis, zone = report.analysis, ZoneInfo(report.timezone)

    def local(moment: datetime) -> str:
        there = moment.astimezone(zone)
        return f"{formats.day(there)}, {there:%H:%M}"

    template = _templates().get_template("page.html.jinja")
    page = template.render(
        report=report,
        bias=analysis.bias,
        csat=analysis.csat,
        outlook=report.outlook,
        champion=report.champion,
        opening=opening(report),
        funnel=accounting.funnel(report.sessions),
        own_csat=accounting.own_csat(report.sessions),
        trend=breakdowns.trend_charts(analysis),
        changes=breakdowns.changes(analysis),
        restatements=breakdowns.notable_restatements(report.restatements),
        segments=breakdowns.segment_charts(analysis),
        worse_segments=breakdowns.worse_segments(analysis),
        review=breakdowns.described_review(report.review, analysis),
        local=local,
    )
    return "".join(f"{line.strip()}\n" for line in page.split("\n") if line.strip())


def reviewed_sessions(html: str) -> list[str]:
    """The ids on a published page's review list. No other part of the page names any."""
    review = _REVIEW.search(html)
    return [*map(unescape, re.findall(r"(?s)<code><bdi>(.*?)</bdi>", review[1] if review else ""))]


def without_review(html: str) -> str:
    if not (review := _REVIEW.search(html)):
        return html
    gone = '<p class="skipped">This list was removed, since it held details that had to go.</p>'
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
        for write in (formats.percent, formats.number, formats.counted, formats.day, formats.period)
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
