"""Finding personal data and credentials, and rewriting them."""
