"""Choosing a visitor as a chat starts: feature cells, and the rule table that matches them."""
