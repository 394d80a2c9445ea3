"""The benchmarks by name. Each has a step in Rows.java and its twin in torch_rows.py."""

from dataclasses import dataclass, replace

# PyTorch's modes. A graph is a CUDA graph of the whole step, and BF16 is autocast, with channels-last for images.
EAGER = "eager"
GRAPH = "graph"
GRAPH_BF16 = "graph+bf16"


@dataclass(frozen=True)
class Row:
    title: str
    # The modes that may beat PyTorch's eager one.
    faster_modes: tuple[str, ...] = ()
    # Whether a step spends so little time in Java that the JIT compiler needs no warm-up.
    is_gpu_bound: bool = False
    # Whether both sides may round the inputs of products to TF32.
    tf32: bool = False
    # Whether ours runs with ND4J_RS_COMPILE=1.
    compiles_fit: bool = False
    # The row that this one repeats with our side in BF16. Both sides run that row's step.
    bf16_of: str | None = None

    @property
    def precision(self) -> str:
        return "bf16" if self.bf16_of else "tf32" if self.tf32 else "float32"


_BOTH = GRAPH, GRAPH_BF16
_BF16 = (GRAPH_BF16,)

# Programs as users write them. These make the headline.
_WORKLOADS: dict[str, Row] = {
    "lenet": Row("LeNet, batch 64", _BOTH),
    "mlp": Row("MLP 784-1024-1024-10, batch 128", _BOTH),
    "mlp_output": Row("That MLP's output, batch 1", _BOTH),
    "lstm": Row("LSTM 2 x 256, batch 32, 50 steps", _BOTH),
    "rnn_time_step": Row("200 calls of its rnnTimeStep, batch 1", _BOTH),
    "simple_rnn": Row("SimpleRnn of that size", _BOTH),
    "graves_lstm": Row("GravesLSTM of that size", _BOTH),
    "resnet50_zoo": Row("ResNet50 in the zoo's style, batch 32", _BF16),
    "resnet50_half": Row("That ResNet50 in HALF", _BF16),
    "vgg16": Row("VGG16, batch 32", _BF16),
    "unet": Row("U-Net, 256 x 256, batch 8", _BF16),
    "alexnet": Row("AlexNet with LRN and dropout, batch 64", _BF16),
    "text_cnn": Row("Embedding and two Conv1D, 400 tokens, batch 64", _BF16),
    "transformer_ops": Row("Transformer 4 x 512 from primitive ops, 128 tokens, batch 32", _BF16),
    "transformer_attention": Row("The same with the attention op, 1,024 tokens, batch 4", _BF16),
    "bert": Row("BERT-base's output, 128 tokens, batch 1", _BF16),
    "expression": Row("Sum of tanh((a b + c) / d), 32M floats", (GRAPH,)),
    "row_loop": Row("2,000 of getRow, sub, mul and addi, 128 wide", (GRAPH,)),
    "distances": Row("allEuclideanDistances, 8192 x 8192 x 128", (GRAPH,), is_gpu_bound=True),
    "cholesky": Row("Cholesky, 4096", is_gpu_bound=True),
    "invert": Row("InvertMatrix.invert, 2048", is_gpu_bound=True),
    "svd": Row("SVD, 1024", is_gpu_bound=True),
    "upload": Row("createFromArray of 256 MB", is_gpu_bound=True),
    "download": Row("toFloatVector of 256 MB", is_gpu_bound=True),
    "scalars": Row("10,000 putScalar and getDouble, with an op every 100"),
}

# Other ways to write or run those networks.
_VARIANTS: dict[str, Row] = {
    "tiny_add": Row("1,000 tiny in-place adds"),
    "transformer": Row("Transformer 4 x 512, batch 32, 128 tokens, ten steps in one fit", _BF16),
    "transformer_ops_compiled": Row("The transformer from primitive ops, compiled", _BF16, compiles_fit=True),
    "transformer_attention_compiled": Row("The one with the attention op, compiled", _BF16, compiles_fit=True),
    "resnet50": Row("ResNet50 without biases, closing each batch of 32", _BF16),
    "resnet50_tf32": Row("That ResNet50 in TF32", _BF16, tf32=True),
    "resnet50_inference": Row("Its output, batch 1", _BOTH),
    "resnet50_compiled": Row("The same, compiled; the best is a CUDA graph in float32", (GRAPH,)),
    "mobilenet": Row("MobileNet, batch 32", _BF16),
    "autoencoder": Row("An autoencoder of DCGAN's layers, 64 x 64, batch 128", _BF16),
    "c3d": Row("C3D's convolutions, 16 frames of 112 x 112, batch 8", _BF16),
    "mlp_compiled": Row("The MLP's output, compiled, batch 1", _BOTH),
    "eigh": Row("Symmetric eigenvalues and vectors, 1024", is_gpu_bound=True),
}

# Unchanged programs under ND4J_RS_PRECISION=bf16.
_IMAGES_IN_BF16 = "resnet50_zoo", "vgg16", "unet", "mobilenet", "autoencoder", "c3d"
_IN_BF16 = *_IMAGES_IN_BF16, "bert", "transformer_ops_compiled", "transformer_attention_compiled"
_VARIANTS |= {
    f"{name}_bf16": replace(row, title=f"In BF16: {row.title}", bf16_of=name)
    for name, row in (_WORKLOADS | _VARIANTS).items()
    if name in _IN_BF16
}

# Single ops on 8192 x 8192 floats, unless the title says otherwise. A step is ten calls.
_ARRAY_TITLES: dict[str, str] = {
    "copy": "Copy",
    "add": "Add",
    "add_row": "Add a row",
    "tanh": "tanh",
    "transpose": "Transposed copy",
    "sum": "Sum of all",
    "sum_0": "Sum along axis 0",
    "sum_1": "Sum along axis 1",
    "softmax": "Softmax",
    "uniform": "Uniform draws",
    "argmax": "argmax along axis 1",
    "variance": "Variance along axis 1",
    "cast": "Cast to HALF",
    "pull_rows": "pullRows",
    "gaussian": "Gaussian draws",
    "add_half": "Add in HALF",
    "add_strided": "Add every other column",
    "sum_tall_0": "Sum of 4M x 16 along axis 0",
    "sum_tall_1": "Sum of 4M x 16 along axis 1",
    "sum_wide_0": "Sum of 16 x 4M along axis 0",
    "sum_wide_1": "Sum of 16 x 4M along axis 1",
    "sort": "Sort all",
    "sort_rows": "Sort each row",
    "gemm": "GEMM",
    "gemm_half": "GEMM in HALF",
    "batched_matmul": "256 products of 512 x 512",
    "gather": "gather of rows",
    "scatter_add": "scatter_add of rows",
    "cumsum": "cumsum along axis 1",
    "top_k": "top_k, 16 of each row",
    "concat": "concat along axis 1",
    "resize": "Bilinear resize, 64 x 256 x 256 x 4 to 512 x 512",
}

ROWS = _WORKLOADS | _VARIANTS | {name: Row(title, is_gpu_bound=True) for name, title in _ARRAY_TITLES.items()}

# Each has a table and a summary of its own.
SUITES = {"workloads": list(_WORKLOADS), "variants": list(_VARIANTS), "arrays": list(_ARRAY_TITLES)}
GROUPS = SUITES | {"networks": ["lenet", "mlp", "lstm", *_VARIANTS]}
