"""The tables, the session table that joins them, and removing sessions from them."""
