"""What the tests of the page share, apart from fixtures."""

import html
import re

import polars as pl


def words(page, element_id=None):
    """The text of a page, or of one of its sections or tables."""
    pattern = rf'<(section|table) id="{element_id}">.*?</\1>' if element_id else "<body>.*"
    markup = re.search(pattern, page, re.DOTALL)[0]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def unscored(sessions):
    return sessions.with_columns(score=pl.lit(None, pl.Float64))
