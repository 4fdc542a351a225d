"""From stored messages to what the models read."""
