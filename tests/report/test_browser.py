from dataclasses import replace

import polars as pl
import pytest

from unheard.estimation import Health
from unheard.report.page import render

HOSTILE = {
    "Aspen": "<script>document.title='run'</script><img src=x>",
    "Birch": '" onmouseover="alert(1)" $\\frac{1}{0}$ {{ 7 * 7 }}',
    "Cedar": "</section></style>&amp; =SUM(A1)",
    "Maple": "W" * 110,
    "Willow": "\N{RIGHT-TO-LEFT OVERRIDE}فريق 日本語 🙂",
}


@pytest.fixture(scope="module")
def hostile_report(help_desk, make_report):
    sessions, messages = help_desk
    named = (pl.col("session_id") + HOSTILE["Aspen"]).alias("session_id")
    attribute = '"><b>team</b>'
    sessions = sessions.with_columns(named, pl.col("team").replace(HOSTILE).alias(attribute))
    report = make_report(sessions, messages.with_columns(named), segments=[attribute])
    health = Health(False, True, (HOSTILE["Cedar"],), 80, 0.88, None, None, None, None, None)
    champion = replace(report.champion, name=HOSTILE["Aspen"], health=health)
    return replace(report, champion=champion, notes=[*HOSTILE.values()], run_id=HOSTILE["Maple"])


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report from a file, with every fold open. It must fetch nothing and log nothing."""
    page, events = browser.new_page(), []

    def open_report(report, width=1280):
        path = tmp_path / "report.html"
        path.write_text(render(report), "utf-8")
        page.set_viewport_size({"width": width, "height": 800})
        page.on("request", lambda request: request.url == path.as_uri() or events.append(request))
        page.on("console", events.append)
        page.goto(path.as_uri())
        page.locator("details").evaluate_all("folds => folds.forEach(fold => fold.open = true)")
        return page

    yield open_report
    page.close()
    assert not events


@pytest.mark.parametrize("width", [320, 1280])
def test_hostile_values_stay_text_and_the_page_fits_the_screen(show, hostile_report, width):
    page = show(hostile_report, width)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("script, img, [onmouseover], h3 b").count() == 0
    shown = page.locator("#segments .label bdi").all_text_contents()
    assert sorted(shown) == sorted(HOSTILE.values())
    assert page.locator("#review code bdi").first.text_content().endswith(HOSTILE["Aspen"])
    assert page.locator("main > :first-child").get_attribute("id") == "unhealthy"
    assert HOSTILE["Aspen"] in page.locator("#unhealthy").text_content()


@pytest.mark.parametrize("width", [375, 1280])
def test_a_band_is_drawn_where_its_axis_says(show, report, width):
    page = show(report, width)
    assert page.locator("h1").bounding_box()["y"] < 200
    end = float(page.locator("#verdict .ticks span").last.text_content().rstrip("%")) / 100
    row = page.locator("#verdict .row", has_text="Non-raters")
    track, band = (row.locator(part).bounding_box() for part in (".track", ".band"))
    drawn = [(band["x"] + x - track["x"]) / track["width"] * end for x in (0, band["width"])]
    share = report.analysis.bias.non_raters
    assert drawn == pytest.approx([share.low, share.high], abs=0.005)


def test_the_trend_switches_grain_and_every_link_lands(show, report):
    page = show(report, 375)
    assert page.locator(".panel:visible").get_attribute("id") == "trend-week"
    page.get_by_text("By month", exact=True).click()
    assert page.locator(".panel:visible").get_attribute("id") == "trend-month"
    assert page.locator(".panel:visible .columns .band").count() == 3
    links = page.locator("a").evaluate_all("links => links.map(a => a.getAttribute('href'))")
    assert {page.locator(link).count() for link in links} == {1}


def test_print_shows_every_grain_under_its_own_heading(show, report):
    page = show(report)
    page.emulate_media(media="print")
    headings = page.locator(".panel h3:visible").all_text_contents()
    assert [heading.split()[3] for heading in headings] == ["day", "week", "month"]
    kept_whole = "parts => parts.map(it => getComputedStyle(it).breakInside)"
    assert set(page.locator(".panel, .chart").evaluate_all(kept_whole)) == {"avoid"}
