"""Every dialect, in the order in which they win a conflict."""

from spansieve.coalesce.dialects.claude_agent import CLAUDE_AGENT
from spansieve.coalesce.dialects.google_adk import GOOGLE_ADK
from spansieve.coalesce.dialects.langfuse import LANGFUSE
from spansieve.coalesce.dialects.langsmith import LANGSMITH
from spansieve.coalesce.dialects.litellm import LITELLM
from spansieve.coalesce.dialects.mcp import MCP
from spansieve.coalesce.dialects.official import OFFICIAL
from spansieve.coalesce.dialects.openinference import OPENINFERENCE
from spansieve.coalesce.dialects.openlit import OPENLIT
from spansieve.coalesce.dialects.openllmetry import OPENLLMETRY
from spansieve.coalesce.dialects.pydantic_ai import PYDANTIC_AI
from spansieve.coalesce.dialects.strands import STRANDS
from spansieve.coalesce.dialects.vercel import VERCEL

DIALECTS = (
    OFFICIAL,
    MCP,
    OPENINFERENCE,
    OPENLLMETRY,
    VERCEL,
    LANGFUSE,
    PYDANTIC_AI,
    STRANDS,
    LITELLM,
    OPENLIT,
    GOOGLE_ADK,
    LANGSMITH,
    CLAUDE_AGENT,
)
