"""Words with a fixed part to play around names, all in lower case."""

from spansieve.redact.names.lexicon import DATA


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


SHORT_TITLES = _words("mr mrs ms mx dr prof mme mlle sra")
TITLES = SHORT_TITLES | _words("miss professor doctor sir madam herr frau señor señora")
GREETINGS = _words("dear hi hello hey thanks thank regards sincerely cheers")
# Words that a name often follows, perhaps after one of the fillers.
CUES = TITLES | GREETINGS | _words("name surname nickname named called am signed author attn")
CUE_FILLERS = _words("is s was you")
# What comes before "name" when it is a person's, and not a file's or a model's.
NAME_OWNERS = _words("my his her your first last middle full maiden given family legal real")
PARTICLES = _words("al el bin bint ibn ben abu van von vom der den ter ten de del della di da das do dos du la le zu")
# Products that are greeted and quoted as people are, so that grammar cannot tell them apart.
ASSISTANTS = _words(
    "claude gemini gemma llama mistral mixtral magistral codestral qwen kimi grok sonnet opus "
    "haiku bard alexa siri cortana copilot codex ollama anthropic"
)
# Models, tools and services that could be taken for people.
PRODUCTS = ASSISTANTS | _words((DATA / "products.txt").read_text())
