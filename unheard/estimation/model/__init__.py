"""The model that all methods share: who is dissatisfied, and who answers."""
