"""PyTorch's twins of SequenceRows.java."""

from collections.abc import Callable

import torch
from rows import EAGER
from torch import Tensor, nn
from torch_steps import DEVICE, Step, inference, size, times, training

SYMBOLS = 77
UNITS = size(256, 8)
BATCH = size(32, 2)
TIME = size(50, 3)


class Recurrent(nn.Module):  # type: ignore[misc]  # The linters run without PyTorch.
    """Gives logits with a row for every step of every sequence."""

    def __init__(self, kind: Callable[..., nn.Module]) -> None:
        super().__init__()
        self.layers = kind(SYMBOLS, UNITS, num_layers=2, batch_first=True)
        self.output = nn.Linear(UNITS, SYMBOLS)

    def forward(self, x: Tensor) -> Tensor:
        return self.output(self.layers(x)[0]).flatten(0, 1)


class Sampler(Recurrent):
    """Keeps its state between calls. A graph needs that at fixed addresses."""

    def __init__(self, is_graph: bool) -> None:
        super().__init__(nn.LSTM)
        self.is_graph = is_graph
        self.state = tuple(torch.zeros(2, 1, UNITS, device=DEVICE) for _ in range(2))

    def forward(self, x: Tensor) -> Tensor:
        y, state = self.layers(x, self.state)
        if self.is_graph:
            for place, value in zip(self.state, state, strict=True):
                place.copy_(value)
        else:
            self.state = state
        return self.output(y).softmax(2)


class TextCnn(nn.Module):  # type: ignore[misc]
    def __init__(self, words: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, UNITS // 2)
        self.body = nn.Sequential(nn.Conv1d(UNITS // 2, UNITS, 5), nn.ReLU(), nn.Conv1d(UNITS, UNITS, 5), nn.ReLU())
        self.output = nn.Linear(UNITS, 2)

    def forward(self, x: Tensor) -> Tensor:
        return self.output(self.body(self.embedding(x).transpose(1, 2)).max(2).values)


def on_sequences(mode: str, model: nn.Module, length: int) -> Step:
    return training(mode, model, torch.rand(BATCH, length, SYMBOLS), torch.randint(SYMBOLS, (BATCH * length,)))


def text_cnn(mode: str) -> Step:
    words = size(20_000, 50)
    text = torch.randint(words, (2 * BATCH, size(400, 12)))
    return training(mode, TextCnn(words), text, torch.randint(2, (2 * BATCH,)))


ROWS: dict[str, Callable[[str], Step]] = {
    "lstm": lambda mode: on_sequences(mode, Recurrent(nn.LSTM), TIME),
    "rnn_time_step": lambda mode: times(
        size(200, 3), inference(mode, Sampler(mode != EAGER), torch.rand(1, 1, SYMBOLS))
    ),
    "simple_rnn": lambda mode: on_sequences(mode, Recurrent(nn.RNN), TIME),
    # PyTorch has no peepholes.
    "graves_lstm": lambda mode: on_sequences(mode, Recurrent(nn.LSTM), TIME),
    "text_cnn": text_cnn,
}
