"""Fetches all-MiniLM-L6-v2 and rewrites it for ND4J's importer, beside an input and ONNX Runtime's answers to it."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download

# "It is the first time that we can see it", between its markers and padded.
TOKENS = np.array([[101, 2009, 2003, 1996, 2034, 2051, 2008, 2057, 2064, 2156, 2009, 102, 0, 0]], dtype=np.int64)
FIRST_LAYER = "/encoder/layer.0/output/LayerNorm/Add_1_output_0"


def first_layer(model: onnx.ModelProto) -> onnx.ModelProto:
    """A part small enough to carry to a GPU host: one layer of the six, and zeros for the words that TOKENS lacks."""
    extractor = onnx.utils.Extractor(onnx.shape_inference.infer_shapes(model))
    part = extractor.extract_model([value.name for value in model.graph.input], [FIRST_LAYER])
    del part.graph.value_info[:]
    words = next(tensor for tensor in part.graph.initializer if "word_embeddings" in tensor.name)
    table = np.zeros((TOKENS.max() + 1, words.dims[1]), dtype=np.float32)
    table[TOKENS] = onnx.numpy_helper.to_array(words)[TOKENS]
    words.CopyFrom(onnx.numpy_helper.from_array(table, words.name))
    part.graph.node[-1].output[0] = part.graph.output[0].name = model.graph.output[0].name
    return part


def fold_constants(model: onnx.ModelProto) -> onnx.ModelProto:
    """The importer runs each op as it reads it, on a dummy wherever an input comes from a Constant node."""
    for value in model.graph.input:
        for dimension, size in zip(value.type.tensor_type.shape.dim, TOKENS.shape, strict=True):
            dimension.dim_value = size
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = f"{folder}/folded.onnx"
        onnxruntime.InferenceSession(model.SerializeToString(), options, disabled_optimizers=["MatMulAddFusion"])
        return onnx.load(options.optimized_model_filepath)


def avoid_importer_faults(graph: onnx.GraphProto) -> None:
    """Leaves a graph that only ND4J accepts, as ONNX allows Gemm nothing but matrices."""
    factors = {node.input[1] for node in graph.node if node.op_type == "MatMul"}
    for tensor in graph.initializer:
        if tensor.name in factors:
            tensor.dims.insert(0, 1)  # The CPU backend multiplies only arrays of one rank.
        tensor.name = tensor.name.replace(":", "_")  # A colon is taken to end the name.
    for node in graph.node:
        node.input[:] = [name.replace(":", "_") for name in node.input]
        if node.op_type == "Pow":  # Pow does not import, and every one here is a square.
            node.op_type, node.input[1] = "Mul", node.input[0]
        elif node.op_type == "MatMul":  # MatMul imports with an alpha of zero.
            node.op_type = "Gemm"
            settings = {"alpha": 1.0, "beta": 0.0, "transA": 0, "transB": 0}
            node.attribute.extend(onnx.helper.make_attribute(*setting) for setting in settings.items())


def write(model: onnx.ModelProto, folder: Path, name: str) -> None:
    mask = (TOKENS != 0).astype(np.int64)
    inputs = {"input_ids": TOKENS, "attention_mask": mask, "token_type_ids": np.zeros_like(TOKENS)}
    answer = onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)[0]
    np.save(folder / f"{name}.onnxruntime.npy", answer)
    folded = fold_constants(model)
    avoid_importer_faults(folded.graph)
    onnx.save(folded, folder / f"{name}.onnx")


if __name__ == "__main__":
    destination = Path(sys.argv[1])
    whole = onnx.load(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    np.save(destination / "tokens.npy", TOKENS)
    write(first_layer(whole), destination, "MiniLM-layer")
    write(whole, destination, "MiniLM")
