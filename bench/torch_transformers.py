"""PyTorch's twins of TransformerRows.java and Transformer.java. All use scaled_dot_product_attention."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch_sequences import SYMBOLS, on_sequences
from torch_steps import DEVICE, Step, inference, size, times, training

LAYERS = size(4, 1)
WIDTH = size(512, 16)
HEADS = 8
FEATURES = 128
CLASSES = 10


class EncoderLayer(nn.Module):  # type: ignore[misc]  # The linters run without PyTorch.
    def __init__(self, width: int, heads: int, activation: nn.Module, attention_bias: bool = True) -> None:
        super().__init__()
        self.heads = heads
        self.projections = nn.Linear(width, 3 * width, bias=attention_bias)
        self.output = nn.Linear(width, width, bias=attention_bias)
        self.feed_forward = nn.Sequential(nn.Linear(width, 4 * width), activation, nn.Linear(4 * width, width))
        self.first_norm = nn.LayerNorm(width)
        self.second_norm = nn.LayerNorm(width)

    def forward(self, x: Tensor) -> Tensor:
        queries, keys, values = self.projections(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(queries, keys, values)
        x = self.first_norm(x + self.output(attended.transpose(1, 2).flatten(2)))
        return self.second_norm(x + self.feed_forward(x))


class MeanOverTokens(nn.Module):  # type: ignore[misc]
    def forward(self, x: Tensor) -> Tensor:
        return x.mean(1)


class Embeddings(nn.Module):  # type: ignore[misc]
    def __init__(self, words: int, tokens: int, width: int) -> None:
        super().__init__()
        self.words = nn.Embedding(words, width)
        self.positions = nn.Parameter(torch.randn(tokens, width))

    def forward(self, x: Tensor) -> Tensor:
        return self.words(x) + self.positions


def encoder(has_attention_op: bool) -> list[nn.Module]:
    """ND4J's attention op has no biases."""
    return [EncoderLayer(WIDTH, HEADS, nn.ReLU(), not has_attention_op) for _ in range(LAYERS)]


def classifier(mode: str, batch: int, tokens: int, has_attention_op: bool) -> Step:
    layers = nn.Linear(FEATURES, WIDTH), *encoder(has_attention_op), MeanOverTokens(), nn.Linear(WIDTH, CLASSES)
    return training(mode, nn.Sequential(*layers), torch.rand(batch, tokens, FEATURES), torch.randint(CLASSES, (batch,)))


def ten_steps(mode: str) -> Step:
    layers = nn.Linear(SYMBOLS, WIDTH), *encoder(has_attention_op=True), nn.Linear(WIDTH, SYMBOLS), nn.Flatten(0, 1)
    return times(10, on_sequences(mode, nn.Sequential(*layers), size(128, 4)))


def bert(mode: str) -> Step:
    words = size(30_522, 50)
    tokens = size(128, 4)
    width = size(768, 24)
    with torch.device(DEVICE):
        layers = [EncoderLayer(width, 12, nn.GELU()) for _ in range(size(12, 1))]
        model = nn.Sequential(Embeddings(words, tokens, width), nn.LayerNorm(width), *layers)
    return inference(mode, model, torch.randint(words, (1, tokens)))


ROWS: dict[str, Callable[[str], Step]] = {
    "transformer_ops": lambda mode: classifier(mode, size(32, 2), size(128, 4), has_attention_op=False),
    "transformer_attention": lambda mode: classifier(mode, size(4, 2), size(1024, 4), has_attention_op=True),
    "bert": bert,
    "transformer": ten_steps,
}
ROWS |= {f"{name}_compiled": ROWS[name] for name in ("transformer_ops", "transformer_attention")}
