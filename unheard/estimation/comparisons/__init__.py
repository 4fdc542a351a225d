"""Comparisons between periods and groups. They rest on how all chats read, not on who answered."""
