"""What each chat was about and how it went, from its messages alone: topics and signs."""
