"""Single chats and lists of them, for people to read. Nothing here locks or changes the store."""
