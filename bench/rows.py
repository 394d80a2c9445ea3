"""The benchmarks by name. Each has a step in Benchmarks.java and its twin in torch_rows.py."""

TITLES: dict[str, str] = {
    "tiny_add": "1,000 tiny in-place adds",
    "lstm": "LSTM 2 x 256, batch 32, 50 steps",
    "transformer": "SameDiff transformer 4 x 512, batch 32, 128 tokens, ten steps",
    "lenet": "LeNet, batch 64",
    "mlp": "MLP 784-1024-1024-10, batch 128",
    "resnet50": "ResNet50, batch 32",
    "resnet50_tf32": "ResNet50 in TF32, batch 32",
    "resnet50_inference": "ResNet50 inference, batch 1",
}

# Both sides may round the inputs of products to TF32 in these rows, and in no others.
TF32_ROWS = {"resnet50_tf32"}

# Single ops on 8192 x 8192 floats, unless the title says otherwise. A step is ten calls.
ARRAY_TITLES: dict[str, str] = {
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
