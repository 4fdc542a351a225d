"""The report that a support lead reads: one page, a Markdown summary and the published tables."""
