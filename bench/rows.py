"""The benchmarks by name. Each has a step in Benchmarks.java and its twin in torch_rows.py."""

TITLES: dict[str, str] = {
    "lenet": "LeNet, batch 64",
    "mlp": "MLP 784-1024-1024-10, batch 128",
}
