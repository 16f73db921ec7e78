"""Small facts about each span, and the steps and totals of a run that follow from them."""
