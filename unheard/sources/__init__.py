"""Readers of help-desk exports and of any table of chats, ratings or answers."""
