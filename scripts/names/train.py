"""Train the classifier and write its weights."""

import random
import re
from array import array

import numpy as np
import torch
from examples import marked_texts
from synthetic import CLOSE, OPEN, OPEN_UNSURE
from torch import nn

from spansieve.redact.names.features import TABLE_ROWS, features, word_features
from spansieve.redact.names.gate import NameGate, is_glued
from spansieve.redact.names.lexicon import DATA, UNKNOWN, Lexicon, fold
from spansieve.redact.names.sheet import Sheet
from spansieve.redact.names.words import REACH, WordShape, shape_of

_WIDTH = 32
_HIDDEN = 128
# Parts further away than this are averaged: they tell the subject, not the grammar.
_NEAR = 6
_LOST_PARTS = 0.06
_EPOCHS = 6
_BATCH = 1024
_MARKED = re.compile(f"([{OPEN}{OPEN_UNSURE}])([^{OPEN}{OPEN_UNSURE}{CLOSE}]*){CLOSE}|[{OPEN}{OPEN_UNSURE}{CLOSE}]")


class Network(nn.Module):
    """`Classifier`, with dropout."""

    def __init__(self) -> None:
        super().__init__()
        self.table = nn.EmbeddingBag(TABLE_ROWS + 1, _WIDTH, mode="sum", padding_idx=TABLE_ROWS)
        nn.init.normal_(self.table.weight, std=0.02)
        far = REACH - _NEAR
        pooling = torch.block_diag(torch.ones(1, far) / far, torch.eye(2 * _NEAR + 1), torch.ones(1, far) / far)
        self.pooling = pooling
        self.hidden = nn.Linear(len(pooling) * _WIDTH, _HIDDEN)
        self.output = nn.Linear(_HIDDEN, 1)

    def forward(self, rows: torch.Tensor, windows: torch.Tensor) -> torch.Tensor:
        used, places = windows.unique(return_inverse=True)
        parts = nn.functional.embedding(places, nn.functional.dropout(self.table(rows[used]), 0.15))
        # Losing a neighbour now and then keeps it from learning whole sentences by heart.
        kept = torch.rand(*windows.shape, 1) > _LOST_PARTS
        kept[:, REACH] = True
        parts = parts * kept
        hidden = self.hidden((self.pooling @ parts).flatten(1)).relu()
        return self.output(nn.functional.dropout(hidden, 0.1)).squeeze(1)

    def save(self) -> None:
        hidden = torch.einsum("hpw,pq->qwh", self.hidden.weight.view(_HIDDEN, -1, _WIDTH), self.pooling)
        arrays = {
            "table": self.table.weight[:TABLE_ROWS],
            "hidden": hidden.flatten(0, 1),
            "hidden_bias": self.hidden.bias,
            "output": self.output.weight[0],
            "output_bias": self.output.bias,
        }
        np.savez_compressed(DATA / "classifier.npz", **{k: v.detach().half().numpy() for k, v in arrays.items()})


def unmark(marked: str) -> tuple[str, str]:
    """Return the text, and for each character the mark that it was under, or a space."""
    pieces = _MARKED.split(marked)
    text, marks = pieces[0], " " * len(pieces[0])
    for mark, inside, after in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        text += (inside or "") + after
        marks += (mark or "") * len(inside or "") + " " * len(after)
    return text, marks


def build_examples(chance: random.Random) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Return the feature rows of each distinct part, windows of part numbers, and their labels."""
    lexicon = Lexicon()
    gate = NameGate(lexicon)
    numbers: dict[tuple[str, int], int] = {}
    windows, labels = array("i"), array("f")
    for marked in marked_texts(lexicon, chance):
        text, marks = unmark(marked)
        sheet = Sheet([text])
        parts, offsets = [sheet[i] for i in range(len(sheet.starts))], (sheet.starts - 1).tolist()
        words = [i for i in range(1, len(parts), 2) if parts[i]]
        names = {i for i in words if marks[offsets[i]] == OPEN}
        # What the finder scores: the gate's words, then the neighbours of those that it accepts.
        beside = {i + step for i in names for step in (-2, 2) if len(parts[i + step + (step < 0) - (step > 0)]) < 3}
        chosen = {*(i for i in gate.candidates(sheet)[0].tolist() if not is_glued(sheet, i)), *names, *beside}
        # Names come from the lexicon's own lists. Hiding that teaches what to do with unlisted ones.
        hidden = {i: chance.choices((0, 1, 2), (76, 12, 12))[0] for i in names}
        for i in sorted(chosen):
            if len(parts[i]) > 1 and shape_of(parts[i]) < WordShape.NUMBER and marks[offsets[i]] != OPEN_UNSURE:
                keys = ((parts[j], hidden.get(j, 0)) for j in range(i - REACH, i + REACH + 1))
                windows.extend(numbers.setdefault(key, len(numbers)) for key in keys)
                labels.append(i in names)

    def describe(part: str, hiding: int) -> list[int]:
        entry = lexicon.entry(fold(part))
        if not hiding or entry.frequency > 5 or shape_of(part) >= WordShape.NUMBER:
            return features(part, lexicon)
        unlisted = hiding == 1 and entry.frequency > 1
        return word_features(part, entry._replace(given=0, surname=0) if unlisted else UNKNOWN, lexicon)

    rows = np.full((len(numbers), len(features("word", lexicon))), TABLE_ROWS, np.int32)
    for key, number in numbers.items():
        described = describe(*key)
        rows[number, : len(described)] = described
    shaped = np.array(windows).reshape(-1, 2 * REACH + 1)
    return torch.from_numpy(rows), torch.from_numpy(shaped), torch.from_numpy(np.array(labels))


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    rows, windows, labels = build_examples(random.Random(0))
    print(len(labels), "examples,", int(labels.sum()), "of them names", flush=True)
    network = Network()
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.25, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 4e-3, total_steps=_EPOCHS * (len(labels) // _BATCH + 1), pct_start=0.1
    )
    for epoch in range(_EPOCHS):
        losses = []
        for batch in torch.randperm(len(labels)).split(_BATCH):
            loss = nn.functional.binary_cross_entropy_with_logits(network(rows, windows[batch]), labels[batch])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            losses.append(loss.item())
        print(f"epoch {epoch + 1}: loss {np.mean(losses):.4f}", flush=True)
    network.save()


if __name__ == "__main__":
    main()
