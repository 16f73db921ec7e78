"""`spansieve check`."""

from pathlib import Path

from spansieve.config import Config
from spansieve.redact.secret import load_key
from spansieve.redact.setup import RedactorSetup


def check(config: Config) -> None:
    """Loading the configuration has checked its keys. This builds what else a start would, with no download."""
    redaction = config.redaction
    if redaction.model and Path(redaction.model).expanduser().is_dir():
        RedactorSetup.prepare(redaction, config.data_dir, makes_key=False).build()
    elif redaction.operators or redaction.recognizers or redaction.keys:
        RedactorSetup(redaction, load_key(redaction.key_file, config.data_dir, makes_key=False), None).build()
    else:
        load_key(redaction.key_file, config.data_dir, makes_key=False)
    policies = ", ".join(policy.title for policy in config.sampling.policies) or "none"
    print(f"The configuration is valid. Errors are always kept, and the policies are: {policies}.")
