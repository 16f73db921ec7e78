"""Compare a converted model with the original under transformers: check_conversion.py [MODEL]"""

import sys
from itertools import islice

import numpy as np
import sources
import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

from spansieve.redact.names import DEFAULT_MODEL, prepare_model
from spansieve.redact.names.transformer import Transformer

_SENTENCES = 400


def main(name: str) -> None:
    torch.set_num_threads(1)
    converted = Transformer(prepare_model(name))
    tokenizer = AutoTokenizer.from_pretrained(name)
    original = AutoModelForTokenClassification.from_pretrained(name).eval()
    people = [index for index, label in original.config.id2label.items() if "PER" in label]
    expected, actual = [], []
    for [(text, _)] in islice(sources.framenet_documents(), _SENTENCES):
        encoded = tokenizer(text, return_tensors="pt")
        with torch.no_grad():
            person = original(**encoded).logits[0].softmax(-1)[:, people].sum(-1)
        words = converted.read(text)
        expected += [person[encoded.char_to_token(word.start)].item() for word in words]
        actual += [word.person for word in words]
    before, after = np.array(expected), np.array(actual)
    print(
        f"{name}: {len(before)} words, {np.sum(before > 0.5)} of them names to the original; "
        f"{np.sum((before > 0.5) != (after > 0.5))} verdicts differ; "
        f"mean difference in probability {np.abs(before - after).mean():.4f}"
    )


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else DEFAULT_MODEL)
