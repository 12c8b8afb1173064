"""Writes a BERT checkpoint as an int8 graph of ONNX Runtime's fused operators.

The graph reads one text a run, so it needs neither padding nor a mask.
"""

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
TENSORS = "tensors.bin"
# Tensors from this size on go to their own file, aligned so that the runtime maps them and reads only what it uses.
MAPPED_BYTES = 2**16
SMOOTHING = 0.7


def write_graph(checkpoint: Checkpoint, path: Path) -> None:
    with path.with_name(TENSORS).open("wb") as tensors:
        graph = _Graph(tensors)
        output = _Bert(checkpoint, graph).forward()
    path.write_bytes(graph.serialized(output))


class _Graph:
    def __init__(self, tensors: BinaryIO) -> None:
        self._file = tensors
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

    def serialized(self, output: str) -> bytes:
        inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"]) for name in ("ids", "types")]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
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
        for key, value in (("location", TENSORS), ("offset", self._file.tell()), ("length", array.nbytes)):
            tensor.external_data.add(key=key, value=str(value))
        self._file.write(np.ascontiguousarray(array).data)
        return tensor


class _Bert:
    def __init__(self, checkpoint: Checkpoint, graph: _Graph) -> None:
        self._checkpoint = checkpoint
        self._weights = Weights(checkpoint)
        self._graph = graph
        self._op = graph.op

    def forward(self) -> str:
        states, norm, index = self._embeddings(), "embeddings.LayerNorm", 0
        while self._has_layer(index):
            layer = f"encoder.layer.{index}"
            index += 1
            # Where only the first token is pooled, the last layer need not compute the others.
            first_only = self._checkpoint.pooling in ("cls", "score") and not self._has_layer(index)
            states = self._feed_forward(self._attention(states, layer, norm, first_only), layer)
            norm = f"{layer}.output.LayerNorm"
        pooled = self._op(
            "ReduceMax" if self._checkpoint.pooling == "max" else "ReduceMean", states, axes=[1], keepdims=0
        )
        return self._score(pooled) if self._checkpoint.pooling == "score" else pooled

    def _has_layer(self, index: int) -> bool:
        return f"encoder.layer.{index}.output.dense.weight" in self._weights

    def _embeddings(self) -> str:
        op, weights = self._op, self._weights
        table, scales = weights.quantized_table("embeddings.word_embeddings.weight")
        words = op("Mul", op("Cast", op("Gather", table, "ids"), to=TensorProto.FLOAT), op("Gather", scales, "ids"))
        if (types := "embeddings.token_type_embeddings.weight") in weights:
            words = op("Add", words, op("Gather", weights[types], "types"))
        places = weights["embeddings.position_embeddings.weight"][None, self._checkpoint.first_position :]
        return self._add_and_norm(words, self._leading(places, op("Shape", "ids", start=1)), "embeddings.LayerNorm")

    def _attention(self, states: str, layer: str, norm: str, first_only: bool) -> str:
        parts = [self._weights.pair(f"{layer}.attention.self.{part}") for part in ("query", "key", "value")]
        matrices, biases = zip(*parts, strict=True)
        projected = self._smoothed_linear(states, norm, np.concatenate(matrices), np.concatenate(biases))
        queries, keys, values = self._graph.ops("Split", 3, projected, axis=2)
        if first_only:
            queries, states = (self._leading(tokens, np.array([1], np.int64)) for tokens in (queries, states))
        attended = self._op("MultiHeadAttention", queries, keys, values, num_heads=self._checkpoint.heads)
        output = self._linear(attended, *self._weights.pair(f"{layer}.attention.output.dense"))
        return self._add_and_norm(output, states, f"{layer}.attention.output.LayerNorm")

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
