"""`spansieve check`."""

from pathlib import Path

from spansieve.config import Config
from spansieve.redact.keyring import Keys
from spansieve.redact.setup import RedactorSetup


def check(config: Config) -> None:
    """Loading the configuration has checked its keys. This builds what else a start would, with no download."""
    redaction = config.redaction
    keyring = Keys(redaction, config.data_dir).open(makes_key=False)
    if redaction.mode == "thorough" and redaction.model and Path(redaction.model).expanduser().is_dir():
        RedactorSetup.of(redaction, keyring).build()
    elif redaction.operators or redaction.recognizers or redaction.keys:
        RedactorSetup(redaction, keyring, None).build()
    policies = ", ".join(policy.title for policy in config.sampling.policies) or "none"
    print(f"The configuration is valid. Errors are always kept, and the policies are: {policies}.")
