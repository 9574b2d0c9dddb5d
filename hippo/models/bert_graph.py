"""An ONNX graph for a BERT encoder that is published as safetensors alone, with its weights as one byte each."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from safetensors.numpy import load_file

from hippo.errors import HippoError

_FUSED = "com.microsoft"  # onnxruntime's own operators
_PEAK = 63  # with 127, sums of products overflow on processors that lack VNNI
_SUPPORTED = {"model_type": "bert", "hidden_act": "gelu", "position_embedding_type": "absolute"}


def build_graph(weights: Path) -> bytes:
    """The serialised model, from the weights and the `config.json` beside them."""
    config = json.loads(weights.with_name("config.json").read_bytes())
    for key, supported in _SUPPORTED.items():
        if config.get(key, supported) != supported:
            raise HippoError(f"its {key} is {config[key]}, so it needs an ONNX file")
    graph = _Graph(load_file(weights), config)
    states = graph.embeddings()
    for layer in range(config["num_hidden_layers"]):
        states = graph.layer(states, f"encoder.layer.{layer}")
    return graph.serialise(states)


class _Graph:
    """Each method adds nodes, and returns the name of their result."""

    def __init__(self, weights: dict[str, NDArray[Any]], config: dict[str, Any]) -> None:
        self._weights = {name.removeprefix("bert."): values.astype(np.float32) for name, values in weights.items()}
        self._config = config
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def embeddings(self) -> str:
        words, places, kinds = (
            self._weights[f"embeddings.{name}_embeddings.weight"] for name in ("word", "position", "token_type")
        )
        whole, scales = _quantise(words)
        rows = self._add("Cast", self._add("Gather", whole, "input_ids"), to=onnx.TensorProto.FLOAT)
        rows = self._add("Mul", rows, self._add("Gather", scales[:, None], "input_ids"))
        length = self._add("Shape", "input_ids", start=1)
        return self._normalise(rows, self._add("Slice", places + kinds[0], np.array([0]), length), "embeddings")

    def layer(self, states: str, name: str) -> str:
        projected = [self._dense(states, f"{name}.attention.self.{part}") for part in ("query", "key", "value")]
        heads = self._config["num_attention_heads"]
        attended = self._add("MultiHeadAttention", *projected, domain=_FUSED, num_heads=heads)
        attended = self._dense(attended, f"{name}.attention.output.dense")
        states = self._normalise(states, attended, f"{name}.attention.output")
        wide = self._add("FastGelu", self._dense(states, f"{name}.intermediate.dense"), domain=_FUSED)
        return self._normalise(states, self._dense(wide, f"{name}.output.dense"), f"{name}.output")

    def serialise(self, result: str) -> bytes:
        ids = onnx.helper.make_tensor_value_info("input_ids", onnx.TensorProto.INT64, [1, "tokens"])
        states = onnx.helper.make_tensor_value_info(result, onnx.TensorProto.FLOAT, None)
        graph = onnx.helper.make_graph(self._nodes, "bert", [ids], [states], self._constants)
        versions = [onnx.helper.make_opsetid("", 18), onnx.helper.make_opsetid(_FUSED, 1)]
        return bytes(onnx.helper.make_model(graph, opset_imports=versions, ir_version=9).SerializeToString())

    def _dense(self, states: str, name: str) -> str:
        whole, scales = _quantise(self._weights[f"{name}.weight"])
        bias = self._weights[f"{name}.bias"]
        return self._add("DynamicQuantizeMatMul", states, whole.T, scales, "", bias, domain=_FUSED)

    def _normalise(self, states: str, change: str, name: str) -> str:
        scale, bias = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        epsilon = self._config.get("layer_norm_eps", 1e-12)
        return self._add("LayerNormalization", self._add("Add", states, change), scale, bias, epsilon=epsilon)

    def _add(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        result = f"value{len(self._nodes)}"
        self._nodes.append(onnx.helper.make_node(operator, names, [result], **attributes))
        return result

    def _constant(self, values: NDArray[Any]) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(onnx.numpy_helper.from_array(values, name))
        return name


def _quantise(matrix: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Whole numbers, and a scale for each row."""
    scales = (np.abs(matrix).max(axis=1, initial=1e-9) / _PEAK).astype(np.float32)
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales
