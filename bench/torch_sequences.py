"""The twins of SequenceStep.java's models. Each gives logits with a row for every step of every sequence."""

from torch import Tensor, nn

SYMBOLS = 77


class Lstm(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, units: int) -> None:
        super().__init__()
        self.layers = nn.LSTM(SYMBOLS, units, num_layers=2, batch_first=True)
        self.output = nn.Linear(units, SYMBOLS)

    def forward(self, x: Tensor) -> Tensor:
        return self.output(self.layers(x)[0]).flatten(0, 1)


def transformer(layers: int, width: int, heads: int) -> nn.Module:
    encoder = [nn.TransformerEncoderLayer(width, heads, 4 * width, dropout=0, batch_first=True) for _ in range(layers)]
    for layer in encoder:
        # ND4J's attention has no biases.
        layer.self_attn = nn.MultiheadAttention(width, heads, bias=False, batch_first=True)
    return nn.Sequential(nn.Linear(SYMBOLS, width), *encoder, nn.Linear(width, SYMBOLS), nn.Flatten(0, 1))
