"""Build an int8 ONNX graph from the weights of a BERT or DistilBERT token classifier."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper


class Layout(NamedTuple):
    """Where an architecture keeps its settings and weights."""

    layers_key: str
    heads_key: str
    activation_key: str
    layer: str
    # Query, key, value, attention output, its norm, feed-forward in, feed-forward out, its norm.
    parts: str


LAYOUTS = {
    "bert": Layout(
        "num_hidden_layers",
        "num_attention_heads",
        "hidden_act",
        "bert.encoder.layer",
        "attention.self.query attention.self.key attention.self.value attention.output.dense "
        "attention.output.LayerNorm intermediate.dense output.dense output.LayerNorm",
    ),
    "distilbert": Layout(
        "n_layers",
        "n_heads",
        "activation",
        "distilbert.transformer.layer",
        "attention.q_lin attention.k_lin attention.v_lin attention.out_lin "
        "sa_layer_norm ffn.lin1 ffn.lin2 output_layer_norm",
    ),
}
_FUSED = "com.microsoft"
_ACTIVATIONS = {"gelu": ("Gelu", _FUSED), "gelu_new": ("FastGelu", _FUSED), "relu": ("Relu", "")}
# Seven bits: on CPUs without VNNI, sums of full-range int8 products saturate.
_WEIGHT_RANGE = 63


def build_graph(config: dict[str, Any], weights: dict[str, NDArray[Any]]) -> ModelProto:
    """Return a graph from `input_ids` (1 × tokens) to `logits`. Without batches it needs no mask."""
    kind = config["model_type"]
    layout = LAYOUTS[kind]
    if config[layout.activation_key] not in _ACTIVATIONS:
        raise ValueError(f"its activation is {config[layout.activation_key]}")
    if config.get("position_embedding_type", "absolute") != "absolute":
        raise ValueError("its positions are relative")
    activation, activation_domain = _ACTIVATIONS[config[layout.activation_key]]
    graph = _Builder(weights, config.get("layer_norm_eps", 1e-12))

    state = graph.embed(f"{kind}.embeddings")
    for index in range(config[layout.layers_key]):
        *inputs, mix, mix_norm, up, down, down_norm = (
            f"{layout.layer}.{index}.{part}" for part in layout.parts.split()
        )
        projected = [graph.dense(state, part) for part in inputs]
        attended = graph.add("MultiHeadAttention", projected, _FUSED, num_heads=config[layout.heads_key])
        state = graph.norm(state, graph.dense(attended, mix), mix_norm)
        hidden = graph.add(activation, [graph.dense(state, up)], activation_domain)
        state = graph.norm(state, graph.dense(hidden, down), down_norm)
    scores = graph.add("MatMul", [state, graph.weights["classifier.weight"].T])
    logits = graph.add("Add", [scores, graph.weights["classifier.bias"]])

    return helper.make_model(
        helper.make_graph(
            graph.nodes,
            kind,
            [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"])],
            [helper.make_tensor_value_info(logits, TensorProto.FLOAT, [1, "tokens", None])],
            graph.constants,
        ),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
        ir_version=8,
    )


class _Builder:
    def __init__(self, weights: dict[str, NDArray[Any]], epsilon: float) -> None:
        # Older checkpoints call a norm's weight and bias gamma and beta.
        self.weights = {
            name.replace(".gamma", ".weight").replace(".beta", ".bias"): array.astype(np.float32, copy=False)
            for name, array in weights.items()
        }
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._epsilon = epsilon

    def add(self, operator: str, inputs: list[Any], domain: str = "", **attributes: Any) -> str:
        """Append a node whose inputs are arrays or earlier outputs, and return its output's name."""
        output = f"n{len(self.nodes)}"
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def embed(self, name: str) -> str:
        table = self.weights[f"{name}.word_embeddings.weight"].astype(np.float16)
        words = self.add("Cast", [self.add("Gather", [table, "input_ids"])], to=TensorProto.FLOAT)
        positions = self.weights[f"{name}.position_embeddings.weight"]
        if (segments := self.weights.get(f"{name}.token_type_embeddings.weight")) is not None:
            positions = positions + segments[0]
        length = self.add("Shape", ["input_ids"], start=1)
        used = self.add("Slice", [positions, np.zeros(1, np.int64), length])
        return self.norm(words, used, f"{name}.LayerNorm")

    def dense(self, value: str, name: str) -> str:
        matrix = self.weights[f"{name}.weight"].T
        scale = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / _WEIGHT_RANGE
        quantized = np.rint(matrix / scale).astype(np.int8)
        bias = self.weights[f"{name}.bias"]
        return self.add("DynamicQuantizeMatMul", [value, quantized, scale, "", bias], _FUSED)

    def norm(self, value: str, residual: str, name: str) -> str:
        total = self.add("Add", [value, residual])
        parameters = [self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]]
        return self.add("LayerNormalization", [total, *parameters], epsilon=self._epsilon)

    def _constant(self, array: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name
