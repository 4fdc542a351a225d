"""Whom to ask next, by committee disagreement (Agrawal et al. 2004), and what they answered."""
