"""Descriptions of the chats: the paper's analyses, what goes with dissatisfaction, what to read."""
