"""Writes a BERT checkpoint as an int8 graph of ONNX Runtime's fused operators.

The graph reads one text a run, so it needs neither padding nor a mask.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from nightfold.language.encoders.base import Vectors
from nightfold.language.encoders.checkpoint import Checkpoint
from nightfold.language.encoders.weights import Weights, quantized_matrix

FUSED = {"DynamicQuantizeMatMul", "Gelu", "MultiHeadAttention"}
FUSED_DOMAIN = "com.microsoft"
_TOKEN_INPUTS: dict[str, int] = {"ids": TensorProto.INT64, "types": TensorProto.INT64}
# Tensors from this size on go to their own file, aligned so that the runtime maps them and reads only what it uses.
MAPPED_BYTES = 2**16
SMOOTHING = 0.7


def write_graph(checkpoint: Checkpoint, path: Path) -> None:
    with _graph_at(path, _TOKEN_INPUTS) as graph:
        bert = _Bert(checkpoint, Weights(checkpoint), graph)
        graph.output = bert.pooled(bert.layers(bert.embeddings(), 0))


def write_stages(checkpoint: Checkpoint, paths: Sequence[Path], cuts: Sequence[int]) -> None:
    """Graphs that give, one after the other, what `write_graph` gives. Each but the first starts at one of `cuts`."""
    weights = Weights(checkpoint)
    for path, first, end in zip(paths, (0, *cuts), (*cuts, None), strict=True):
        with _graph_at(path, {"states": TensorProto.FLOAT} if first else _TOKEN_INPUTS) as graph:
            bert = _Bert(checkpoint, weights, graph)
            states = bert.layers("states" if first else bert.embeddings(), first, end)
            graph.output = states if end else bert.pooled(states)


def write_tuned(checkpoint: Checkpoint, weights: Weights, path: Path, layers: range) -> None:
    """Fine-tuned layers, which give a row of scores for each token of the context and then of the text.

    The context is attended to and does not itself go through the layers, which makes it six times cheaper.
    """
    inputs: dict[str, int] = {"states": TensorProto.FLOAT, "context": TensorProto.FLOAT}
    with _graph_at(path, inputs) as graph:
        states = _Bert(checkpoint, weights, graph, "context").layers("states", layers.start, layers.stop)
        parts = [
            graph.op("Add", graph.op("MatMul", tokens, weights[f"{head}.weight"].T), weights[f"{head}.bias"])
            for tokens, head in (("context", "context_head"), (states, "head"))
        ]
        graph.output = graph.op("Concat", *parts, axis=1)


@contextmanager
def _graph_at(path: Path, inputs: dict[str, int]) -> Iterator["_Graph"]:
    tensors = path.with_suffix(".bin")
    with tensors.open("wb") as file:
        yield (graph := _Graph(file, tensors.name))
    path.write_bytes(graph.serialized(inputs))


class _Graph:
    def __init__(self, tensors: BinaryIO, file_name: str) -> None:
        self._file, self._file_name = tensors, file_name
        self.output = ""
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        return self.ops(kind, 1, *inputs, **attributes)[0]

    def ops(self, kind: str, count: int, *inputs: str | NDArray[Any], **attributes: Any) -> list[str]:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        outputs = [f"{kind}_{len(self._nodes)}_{index}" for index in range(count)]
        domain = FUSED_DOMAIN if kind in FUSED else ""
        self._nodes.append(helper.make_node(kind, names, outputs, domain=domain, **attributes))
        return outputs

    def serialized(self, input_types: dict[str, int]) -> bytes:
        inputs = [helper.make_tensor_value_info(name, kind, None) for name, kind in input_types.items()]
        outputs = [helper.make_tensor_value_info(self.output, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, "bert", inputs, outputs, self._constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED_DOMAIN, 1)]
        return bytes(helper.make_model(graph, ir_version=9, opset_imports=opsets).SerializeToString())

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant_{len(self._constants)}"
        mapped = array.nbytes >= MAPPED_BYTES
        self._constants.append(self._mapped(array, name) if mapped else numpy_helper.from_array(array, name))
        return name

    def _mapped(self, array: NDArray[Any], name: str) -> TensorProto:
        self._file.write(bytes(-self._file.tell() % MAPPED_BYTES))
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = TensorProto(name=name, dims=array.shape, data_type=kind, data_location=TensorProto.EXTERNAL)
        for key, value in (("location", self._file_name), ("offset", self._file.tell()), ("length", array.nbytes)):
            tensor.external_data.add(key=key, value=str(value))
        self._file.write(np.ascontiguousarray(array).data)
        return tensor


class _Bert:
    def __init__(self, checkpoint: Checkpoint, weights: Weights, graph: _Graph, context: str | None = None) -> None:
        self._checkpoint, self._weights, self._graph, self._context = checkpoint, weights, graph, context
        self._op = graph.op

    def layers(self, states: str, first: int, end: int | None = None) -> str:
        index = first
        while index != end and self._has_layer(index):
            layer = f"encoder.layer.{index}"
            norm = f"encoder.layer.{index - 1}.output.LayerNorm" if index else "embeddings.LayerNorm"
            index += 1
            # Where only the first token is pooled, the last layer need not compute the others.
            first_only = self._checkpoint.pooling in ("cls", "score") and not self._has_layer(index)
            states = self._feed_forward(self._attention(states, layer, norm, first_only), layer)
        return states

    def pooled(self, states: str) -> str:
        pooled = self._op(
            "ReduceMax" if self._checkpoint.pooling == "max" else "ReduceMean", states, axes=[1], keepdims=0
        )
        return self._score(pooled) if self._checkpoint.pooling == "score" else pooled

    def _has_layer(self, index: int) -> bool:
        return f"encoder.layer.{index}.output.dense.weight" in self._weights

    def embeddings(self) -> str:
        op, weights = self._op, self._weights
        table, scales = weights.quantized_table("embeddings.word_embeddings.weight")
        words = op("Mul", op("Cast", op("Gather", table, "ids"), to=TensorProto.FLOAT), op("Gather", scales, "ids"))
        if (types := "embeddings.token_type_embeddings.weight") in weights:
            words = op("Add", words, op("Gather", weights[types], "types"))
        places = weights["embeddings.position_embeddings.weight"][None, self._checkpoint.first_position :]
        return self._add_and_norm(words, self._leading(places, op("Shape", "ids", start=1)), "embeddings.LayerNorm")

    def _attention(self, states: str, layer: str, norm: str, first_only: bool) -> str:
        if self._context:
            (queries,) = self._projections(states, layer, norm, "query")
            seen = self._op("Concat", self._context, states, axis=1)
            keys, values = self._projections(seen, layer, norm, "key", "value")
        else:
            queries, keys, values = self._projections(states, layer, norm, "query", "key", "value")
        if first_only:
            queries, states = (self._leading(tokens, np.array([1], np.int64)) for tokens in (queries, states))
        attended = self._op("MultiHeadAttention", queries, keys, values, num_heads=self._checkpoint.heads)
        output = self._linear(attended, *self._weights.pair(f"{layer}.attention.output.dense"))
        return self._add_and_norm(output, states, f"{layer}.attention.output.LayerNorm")

    def _projections(self, states: str, layer: str, norm: str, *parts: str) -> list[str]:
        matrices, biases = zip(*(self._weights.pair(f"{layer}.attention.self.{part}") for part in parts), strict=True)
        projected = self._smoothed_linear(states, norm, np.concatenate(matrices), np.concatenate(biases))
        return self._graph.ops("Split", len(parts), projected, axis=2)

    def _feed_forward(self, states: str, layer: str) -> str:
        norm = f"{layer}.attention.output.LayerNorm"
        wide = self._smoothed_linear(states, norm, *self._weights.pair(f"{layer}.intermediate.dense"))
        output = self._linear(self._op("Gelu", wide), *self._weights.pair(f"{layer}.output.dense"))
        return self._add_and_norm(output, states, f"{layer}.output.LayerNorm")

    def _score(self, pooled: str) -> str:
        hidden, activation = (
            ("pre_classifier", "Relu") if "pre_classifier.bias" in self._weights else ("pooler.dense", "Tanh")
        )
        features = self._op(activation, self._op("Gemm", pooled, *self._weights.pair(hidden), transB=1))
        return self._op("Gemm", features, *self._weights.pair("classifier"), transB=1)

    def _linear(self, states: str, matrix: Vectors, bias: Vectors) -> str:
        return self._op("DynamicQuantizeMatMul", states, *quantized_matrix(matrix.T), "", bias)

    def _smoothed_linear(self, states: str, norm: str, matrix: Vectors, bias: Vectors) -> str:
        """A few channels leave a layer norm far larger than the rest, and would use up the 8 bits of all.

        Its own gain and bias tell which, so they are scaled down here and their weights up, as in SmoothQuant.
        """
        gain, shift = self._weights.pair(norm)
        reach = 3 * np.abs(gain) + np.abs(shift)
        excess = np.maximum((reach / np.median(reach)) ** SMOOTHING, 1).astype(np.float32)
        return self._linear(self._op("Mul", states, 1 / excess), matrix * excess, bias)

    def _add_and_norm(self, states: str, skip: str, norm: str) -> str:
        # Not the fused SkipLayerNormalization: on a CPU it makes the whole model an eighth slower.
        summed = self._op("Add", states, skip)
        return self._op("LayerNormalization", summed, *self._weights.pair(norm), epsilon=self._checkpoint.epsilon)

    def _leading(self, tokens: str | Vectors, count: str | NDArray[np.int64]) -> str:
        return self._op("Slice", tokens, np.array([0], np.int64), count, np.array([1], np.int64))
