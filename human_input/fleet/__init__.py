"""Scaled Autonomy: learn whom an operator helps among a few robots, then choose among many."""
