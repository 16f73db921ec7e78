"""Recorded runs frozen as cases, and the datasets that hold them."""
