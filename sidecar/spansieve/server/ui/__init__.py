"""The explorer: pages, and the JSON API beside them."""
