"""Clean records on disk, from their acknowledgement until every sink has them."""
