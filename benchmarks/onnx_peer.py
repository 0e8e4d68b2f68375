"""The same network in ONNX Runtime, as an engine for `Classifier`.

It is tuned as a skilled user would tune it: one thread, the runtime's own GRU, batches bucketed by
length, pooling and heads inside the graph, and evidence worked out only for the posts that need it.
It stays in float32, since ONNX Runtime has no quantised GRU.
"""

from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from modstream.features.catalogue import Matrix
from modstream.features.text import Tokens
from modstream.model.bundle import EMBEDDINGS, Bundle
from modstream.model.config import INPUT_LIMIT, NORM_EPSILON
from modstream.model.heads import Heads
from modstream.model.windows import Indices, TextPass

# Windows in one run: the fastest power of two for a batch of 32, and for one of 1,024.
SMALL_BUCKET, BUCKET = 16, 32


class OnnxEngine:
    def __init__(self, bundle: Bundle, heads: Heads) -> None:
        if (bundle.config.encoder, bundle.config.pooling) != ("gru", "max"):
            raise ValueError("this peer runs only a max-pooled GRU")
        self._words, self._grams = (bundle.weights[name] for name in EMBEDDINGS)
        self._heads = heads
        self._text = _text_session(bundle, heads)
        self._metadata = _metadata_session(bundle, heads) if bundle.config.metadata else None

    def text(self, tokens: Tokens, starts: Indices, stops: Indices) -> TextPass:
        lengths = stops - starts
        logits = np.tile(self._heads.text_bias, (len(starts), 1))  # stays for an empty window
        order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
        unknown = self._grams[tokens.grams].mean(1) if len(tokens.grams) else None
        states, size = [], SMALL_BUCKET if len(order) < 256 else BUCKET
        for first in range(0, len(order), size):
            group = order[first : first + size]
            steps = np.arange(lengths[group[0]])[:, None]
            ids = tokens.ids[np.minimum(starts[group] + steps, stops[group] - 1)]
            vectors = self._words.take(ids, axis=0, mode="clip")
            if unknown is not None:
                vectors[ids < 0] = unknown[~ids[ids < 0]]
            padding = np.where(steps < lengths[group], np.float32(0), np.float32(-2))
            inputs = {
                "vectors": vectors,
                "lengths": lengths[group].astype(np.int32),
                "padding": padding[:, None, :, None],
            }
            logits[group], bucket_states = self._text.run(None, inputs)
            states.append(bucket_states)

        def margins(windows: Indices) -> tuple[Matrix, Indices]:
            places = np.zeros_like(starts)
            places[order] = np.arange(len(order))
            found = [np.empty(0, np.float32)]
            for window in windows[lengths[windows] > 0].tolist():
                bucket, column = divmod(places[window], size)
                pooled = np.maximum.accumulate(states[bucket][: lengths[window], 0, column])
                found.append(pooled @ self._heads.text[-1] + self._heads.text_bias[-1])
            return np.concatenate(found), np.cumsum(lengths[windows]) - lengths[windows]

        return TextPass(logits, margins)

    def metadata(self, inputs: Matrix) -> Matrix:
        assert self._metadata is not None
        return self._metadata.run(None, {"inputs": inputs})[0]


def _text_session(bundle: Bundle, heads: Heads) -> onnxruntime.InferenceSession:
    def gates(name: str) -> Matrix:
        reset, update, new = np.split(bundle.weights[f"text.encoder.rnn.{name}_l0"], 3)
        return np.concatenate([update, reset, new])[None]  # ONNX's order

    constants = {
        "W": gates("weight_ih"),
        "R": gates("weight_hh"),
        "B": np.hstack([gates("bias_ih"), gates("bias_hh")]),
        "head": heads.text,
        "bias": heads.text_bias,
    }
    options = {"hidden_size": bundle.config.hidden, "linear_before_reset": 1}
    nodes = [
        helper.make_node("GRU", ["vectors", "W", "R", "B", "lengths"], ["states"], **options),
        helper.make_node("Add", ["states", "padding"], ["masked"]),
        helper.make_node("ReduceMax", ["masked"], ["pooled"], axes=[0, 1], keepdims=0),
        helper.make_node("Gemm", ["pooled", "head", "bias"], ["logits"], transB=1),
    ]
    floats, ints = TensorProto.FLOAT, TensorProto.INT32
    inputs = {"vectors": floats, "lengths": ints, "padding": floats}
    return _session(nodes, constants, inputs, ["logits", "states"])


def _metadata_session(bundle: Bundle, heads: Heads) -> onnxruntime.InferenceSession:
    limits = np.float32([-INPUT_LIMIT, INPUT_LIMIT])
    constants = {name: array for name, array in bundle.weights.items() if "metadata." in name}
    constants |= {"low": limits[0], "high": limits[1], "head": heads.metadata}
    norm = [f"metadata.norm.{part}" for part in ("weight", "bias", "running_mean", "running_var")]
    nodes = [
        helper.make_node("BatchNormalization", ["inputs", *norm], ["normed"], epsilon=NORM_EPSILON),
        helper.make_node("Clip", ["normed", "low", "high"], ["x0"]),
    ]
    depth = len(bundle.config.metadata_layers)
    for layer in range(depth):
        parameters = [f"metadata.layers.{layer}.{part}" for part in ("weight", "bias")]
        nodes.append(helper.make_node("Gemm", [f"x{layer}", *parameters], [f"y{layer}"], transB=1))
        nodes.append(helper.make_node("Tanh", [f"y{layer}"], [f"x{layer + 1}"]))
    nodes.append(helper.make_node("Gemm", [f"x{depth}", "head"], ["shifts"], transB=1))
    return _session(nodes, constants, {"inputs": TensorProto.FLOAT}, ["shifts"])


def _session(
    nodes: list[Any], constants: dict[str, Any], inputs: dict[str, int], outputs: list[str]
) -> onnxruntime.InferenceSession:
    graph = helper.make_graph(
        nodes,
        "peer",
        [helper.make_tensor_value_info(name, kind, None) for name, kind in inputs.items()],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(np.asarray(array), name) for name, array in constants.items()],
    )
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
