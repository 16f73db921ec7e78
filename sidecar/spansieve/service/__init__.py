"""The one typed API that pages, commands and the control socket share."""
