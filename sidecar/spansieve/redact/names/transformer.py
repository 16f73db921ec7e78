"""Run the name model on one thread."""

import json
import os
from pathlib import Path
from typing import NamedTuple

# onnxruntime reads this when it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

_PERSON_LABELS = {"PER", "PERSON"}
_WINDOW_TOKENS = 128
_OVERLAP_TOKENS = 16


class Word(NamedTuple):
    """A word of the text, and the probability that it is part of a person's name."""

    start: int
    end: int
    person: float


class Transformer:
    """A token classifier, as `prepare_model` stored it."""

    def __init__(self, model_dir: Path) -> None:
        labels = json.loads((model_dir / "config.json").read_bytes())["id2label"]
        self._person = [int(i) for i, label in labels.items() if label.upper().split("-")[-1] in _PERSON_LABELS]
        if not self._person:
            raise ValueError("none of its labels is for people")
        self._tokenizer = Tokenizer.from_file(str(model_dir / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_WINDOW_TOKENS, stride=_OVERLAP_TOKENS)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(
            model_dir / "model.onnx", options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [value.name for value in self._session.get_inputs()]

    def read(self, text: str) -> list[Word]:
        """Score every word. One that lies where two windows overlap is listed twice.

        Windows are never batched: int8 scales are shared by a batch, so a neighbour would change a score.
        """
        words: list[Word] = []
        # The tokenizer refuses lone surrogates, and joins the words on either side of a NUL.
        first = self._tokenizer.encode(text.replace("\0", "\n").encode(errors="replace").decode())
        for window in [first, *first.overflowing]:
            ids = np.array([window.ids], np.int64)
            feed = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            logits = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]
            odds = np.exp(logits - logits.max(axis=1, keepdims=True))
            person = (odds[:, self._person].sum(axis=1) / odds.sum(axis=1)).tolist()
            previous = None
            for word, (start, end), score in zip(window.word_ids, window.offsets, person, strict=True):
                # Models are trained on a word's first piece only.
                if word is not None and word == previous:
                    words[-1] = words[-1]._replace(end=end)
                elif word is not None:
                    words.append(Word(start, end, score))
                previous = word
        return words
