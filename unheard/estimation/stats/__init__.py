"""Textbook statistics that know nothing of chats: arrays in, numbers out."""
