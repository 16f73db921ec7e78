"""Every dialect, in the order in which they win a conflict."""

from spansieve.coalesce.dialects.official import LAST_RESORT, OFFICIAL

DIALECTS = (OFFICIAL, LAST_RESORT)
