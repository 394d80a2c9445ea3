"""PyTorch's twins of the recurrent ops.

Plain layers and GRUs are its own modules, which cuDNN runs. It has no SRU, and its LSTM has no peepholes and keeps its
gates and cell states to itself. Those are loops over time, after one product for all the inputs.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor, nn
from torch_steps import DEVICE, Step
from torch_twins import Call, Twin, forward

Tensors = Sequence[Tensor]
# Where the time, the batch and the features are, in each of lstmLayer's formats.
FORMATS = [(0, 1, 2), (1, 0, 2), (2, 0, 1), (0, 1, 2)]
TIME_FIRST, BATCH_FIRST, TIME_LAST, _ = FORMATS
BACKWARD, SUMMED, CONCATENATED = 1, 2, 3


def gradients(results: Tensors, leaves: Tensors, given: Tensors) -> Callable[[], Tensors]:
    given = [gradient.expand_as(result) for result, gradient in zip(results, given, strict=True)]
    return lambda: torch.autograd.grad(results, leaves, given, retain_graph=True, materialize_grads=True)


def with_leaves(function: Callable[[Call], Tensors], operands: int, call: Call) -> tuple[Tensors, Tensors]:
    """The results for the first inputs, and those of them that have gradients."""
    inputs = call.inputs[:operands]
    leaves = [x.requires_grad_() for x in inputs if x.is_floating_point()]
    return function(replace(call, inputs=inputs)), leaves


def module(kind: Callable[..., nn.Module], input_weights: Tensor, recurrent_weights: Tensor, bias: Tensor) -> nn.Module:
    """The bias may be followed by that of the recurrent product."""
    layer = kind(len(input_weights), len(recurrent_weights), device=DEVICE, dtype=bias.dtype)
    biases = torch.cat([bias, torch.zeros_like(bias)]).split(input_weights.shape[1])
    with torch.no_grad():
        for parameter, value in zip(layer.parameters(), [input_weights.T, recurrent_weights.T, *biases], strict=False):
            parameter.copy_(value)
    return layer.requires_grad_(False)


def gru(call: Call) -> Step:
    x, initial, *weights = call.inputs
    layer = module(nn.GRU, *weights)
    return lambda: layer(x, initial[None].contiguous())[0]


def gru_gradients(call: Call) -> Step:
    x, initial, *weights, given = call.inputs
    layer = module(nn.GRU, *weights).requires_grad_()
    leaves = [x.requires_grad_(), initial.requires_grad_(), *layer.parameters()]
    step = gradients(layer(x, initial[None].contiguous())[:1], leaves, [given])
    return lambda: [gradient.T if index in (2, 3) else gradient for index, gradient in enumerate(step())]


def plain_direction(layer: nn.Module, x: Tensor, initial: Tensor, lengths: Tensor | None, is_reversed: bool) -> Tensors:
    """Examples of unequal lengths are masked, which spares packing's trip to the host."""
    if lengths is None:
        outputs, last = layer(x.flip(0) if is_reversed else x, initial[None])
        return outputs.flip(0) if is_reversed else outputs, last[0]
    lengths, times = lengths.long().clamp(0, len(x))[None, :, None], torch.arange(len(x), device=DEVICE)[:, None, None]
    mirror = torch.where(times < lengths, lengths - 1 - times, times)
    outputs = layer(x.take_along_dim(mirror, 0) if is_reversed else x, initial[None])[0]
    last = torch.cat([initial[None], outputs]).take_along_dim(lengths, 0)[0]
    return (outputs.take_along_dim(mirror, 0) if is_reversed else outputs) * (times < lengths), last


def plain(ways: int, is_static: bool, call: Call) -> Step:
    axes = TIME_FIRST if is_static or call.int_or(0, 0) else BATCH_FIRST
    x, rest = call.inputs[0].permute(axes), call.inputs[1 + 3 * ways :]
    layers = [module(nn.RNN, *call.inputs[1 + 3 * way : 4 + 3 * way]) for way in range(ways)]
    zeros = [x.new_zeros(x.shape[1], layer.hidden_size) for layer in layers]
    initial = [state.contiguous() for state in rest if state.dim() == 2] or zeros
    lengths = next((array for array in rest if array.dim() == 1), None)

    def step() -> Tensors:
        both = [plain_direction(layers[way], x, initial[way], lengths, way == 1) for way in range(ways)]
        outputs = [sequence.permute(axes) for sequence, _ in both]
        return [*([torch.cat(outputs, 2)] if is_static and ways == 2 else outputs), *(last for _, last in both)]

    return step


def gru_cell(call: Call) -> Tensors:
    """Unlike in PyTorch's, the reset gate applies before the product."""
    x, state, gate_weights, weights, gate_bias, bias = call.inputs
    reset, update = torch.addmm(gate_bias, torch.cat([x, state], 1), gate_weights).sigmoid().chunk(2, 1)
    candidate = torch.addmm(bias, torch.cat([x, reset * state], 1), weights).tanh()
    return reset, update, candidate, torch.lerp(candidate, state, update)


def bounded(x: Tensor, bound: float) -> Tensor:
    return x.clamp(-bound, bound) if bound > 0 else x


def lstm_step(sums: Tensors, cell: Tensor, peepholes: Tensors, bound: float) -> Tensors:
    """From the sums of the input gate, forget gate, candidate and output gate, the results of lstmBlockCell."""

    def gate(total: Tensor, index: int, seen: Tensor) -> Tensor:
        return (total.addcmul(seen, peepholes[index]) if peepholes else total).sigmoid()

    entry, forget, candidate = gate(sums[0], 0, cell), gate(sums[1], 1, cell), sums[2].tanh()
    cell = bounded((forget * cell).addcmul(entry, candidate), bound)
    output, squashed = gate(sums[3], 2, cell), cell.tanh()
    return entry, cell, forget, output, candidate, squashed, output * squashed


def with_forget_bias(bias: Tensor, gate: int, addend: float) -> Tensor:
    bias = bias.clone()
    bias.chunk(4)[gate].add_(addend)
    return bias


def stacked(steps: list[Tensors]) -> Tensors:
    return [torch.stack(sequence) if len(steps) > 1 else sequence[0][None] for sequence in zip(*steps, strict=True)]


def block(x: Tensor, call: Call) -> Tensors:
    cell, hidden, weights, *peepholes, bias = call.inputs[-7:]
    input_weights, recurrent_weights = weights.split([x.shape[2], cell.shape[1]])
    steps = []
    for sums in nn.functional.linear(x, input_weights.T, with_forget_bias(bias, 2, call.floats[0])):
        entry, candidate, forget, output = sums.addmm(hidden, recurrent_weights).chunk(4, 1)
        steps.append(lstm_step([entry, forget, candidate, output], cell, peepholes * call.ints[0], call.floats[1]))
        cell, hidden = steps[-1][1], steps[-1][-1]
    return stacked(steps)


def block_sequence(call: Call) -> Tensors:
    axes = [TIME_FIRST, TIME_LAST, BATCH_FIRST][call.ints[1]]
    return [sequence.movedim(TIME_FIRST, axes) for sequence in block(call.inputs[1].permute(axes), call)]


def projected(x: Tensor, call: Call) -> Tensors:
    _, hidden, cell, input_weights, recurrent_weights, peepholes, projection, bias = call.inputs
    steps: list[Tensors] = []
    for sums in nn.functional.linear(x, input_weights.T, with_forget_bias(bias, 1, call.floats[2])):
        gates = sums.addmm(hidden, recurrent_weights).chunk(4, 1)
        _, cell, *_, hidden = lstm_step(gates, cell, peepholes.chunk(3) * call.ints[0], call.floats[0])
        hidden = bounded(hidden @ projection, call.floats[1]) if call.ints[1] else hidden
        steps.append((hidden, cell))
    return stacked(steps)


def layer_direction(x: Tensor, operands: list[Tensor | None], mask: Tensor | None, bound: float) -> Tensors:
    """With a sigmoid for the gates, and tanh for the rest."""
    input_weights, recurrent_weights, bias, hidden, cell, peepholes = operands
    assert input_weights is not None and recurrent_weights is not None
    zeros = x.new_zeros(x.shape[1], len(recurrent_weights))
    states = [zeros if state is None else state for state in (hidden, cell)]
    steps: list[Tensors] = []
    for time, sums in enumerate(nn.functional.linear(x, input_weights.T, bias)):
        gates = sums.addmm(states[0], recurrent_weights).chunk(4, 1)
        _, cell, *_, hidden = lstm_step(gates, states[1], [] if peepholes is None else peepholes.chunk(3), bound)
        pairs = zip([hidden, cell], states, strict=True)
        states = [new if mask is None else new.where(mask[time], old) for new, old in pairs]
        steps.append(states[:1])
    outputs = stacked(steps)[0]
    return [outputs, *states] if mask is None else [outputs * mask, *(state * mask.any(0) for state in states)]


def layer(call: Call) -> Tensors:
    axes, mode, rest = FORMATS[call.ints[0]], call.ints[1], iter(call.inputs[3:])
    bias, lengths, *others = (next(rest) if is_present else None for is_present in call.flags[:5])
    x, operands, mask = call.inputs[0].permute(axes), [*call.inputs[1:3], bias, *others], None
    if lengths is not None:
        mask = (torch.arange(len(x), device=DEVICE)[:, None] < lengths.long())[..., None]

    def run(own: list[Tensor | None], mask: Tensor | None, is_reversed: bool) -> Tensors:
        outputs, *states = layer_direction(x.flip(0) if is_reversed else x, own, mask, call.floats[0])
        return outputs.flip(0) if is_reversed else outputs, *states

    if mode <= BACKWARD:
        outputs, *states = run(operands, mask, mode == BACKWARD)
    else:
        shares = [[None if operand is None else operand[way] for operand in operands] for way in range(2)]
        both = run(shares[0], mask, False), run(shares[1], None if mask is None else mask.flip(0), True)
        (first, second), *pairs = zip(*both, strict=True)
        states = [torch.stack(pair) for pair in pairs]
        join = partial(torch.cat, dim=2) if mode == CONCATENATED else partial(torch.stack, dim=1)
        outputs = first + second if mode == SUMMED else join([first, second])
    results = [outputs.movedim(TIME_FIRST, axes) if mode <= CONCATENATED else outputs, *states]
    return [result for result, is_wanted in zip(results, call.flags[5:], strict=True) if is_wanted]


def layer_cell(call: Call) -> Tensors:
    x, *weights = call.inputs[:3]
    rest = iter(call.inputs[3:])
    present = [call.flags[0], True, True, call.flags[1]]
    bias, hidden, cell, peepholes = (next(rest) if is_present else None for is_present in present)
    states = [torch.atleast_2d(state) for state in (hidden, cell)]
    results = layer_direction(torch.atleast_2d(x)[None], [*weights, bias, *states, peepholes], None, call.floats[0])
    return results[1:]


def of_first_results(function: Callable[[Call], Tensors], count: Callable[[Call], int]) -> Twin:
    """The last inputs are the gradients of so many results."""

    def twin(call: Call) -> Step:
        given = call.inputs[-count(call) :]
        results, leaves = with_leaves(function, len(call.inputs) - len(given), call)
        return gradients(results[: len(given)], leaves, given)

    return twin


def sru_cells(forget: Tensor, candidate: Tensor, cell: Tensor) -> Tensor:
    cells = []
    for factor, term in zip(forget, (1 - forget) * candidate, strict=True):
        cell = term.addcmul(factor, cell)
        cells.append(cell)
    return torch.stack(cells) if len(cells) > 1 else cell[None]


def sru(call: Call) -> Tensors:
    x, weights, bias, initial, *mask = call.inputs
    x = x.permute(TIME_LAST) * mask[0] if mask else x.permute(TIME_LAST)
    candidate, gates = (x @ weights.T).tensor_split([x.shape[2]], 2)
    forget, reset = (gates + bias).sigmoid().chunk(2, 2)
    cells = sru_cells(forget, candidate, initial)
    return [sequence.movedim(0, 2) for sequence in (torch.lerp(x, cells.tanh(), reset), cells)]


def sru_cell(call: Call) -> Tensors:
    x, initial, weights, bias = call.inputs
    return sru(replace(call, inputs=[x[..., None], weights.T, bias, initial]))


def sru_both_ways(call: Call) -> Tensors:
    x, weights, bias, initial, mask = call.inputs

    def stepwise(sequence: Tensor) -> Tensor:
        first, second = sequence.chunk(2, 2)
        return torch.cat([first, second.flip(0)], 2)

    x = x * mask
    candidate, *sums = (x @ weights).unflatten(2, (-1, 3)).unbind(3)
    forget, reset = ((total + addend).sigmoid() for total, addend in zip(sums, bias.chunk(2), strict=True))
    cells = stepwise(sru_cells(stepwise(forget), stepwise(candidate), initial))
    last = stepwise(cells)[-1]
    return torch.lerp(x, cells.tanh() * mask, reset), last


def sru_gradients(function: Callable[[Call], Tensors], call: Call) -> Step:
    """Only the input's can be compared, since ours of the weights is not summed."""
    *operands, _, of_last, of_outputs = call.inputs[:7]
    leaves = [x.requires_grad_() for x in operands]
    outputs, cells = function(replace(call, inputs=[*operands, *call.inputs[7:]]))
    step = gradients([outputs, cells[..., -1] if cells.dim() == 3 else cells], leaves, [of_outputs, of_last])
    return lambda: step()[0]


TWINS: dict[str, Twin] = {
    "static_rnn": partial(plain, 1, True),
    "dynamic_rnn": partial(plain, 1, False),
    "static_bidirectional_rnn": partial(plain, 2, True),
    "dynamic_bidirectional_rnn": partial(plain, 2, False),
    "gru": gru,
    "gru_bp": gru_gradients,
    "gruCell": forward(gru_cell),
    "gruCell_bp": of_first_results(gru_cell, lambda _: 4),
    "lstmBlock": forward(block_sequence),
    "lstmBlockCell": forward(lambda call: block(call.inputs[0][None], call)),
    "lstm": forward(lambda call: projected(call.inputs[0], call)),
    "lstmCell": forward(lambda call: projected(call.inputs[0][None], call)),
    "lstmLayer": forward(layer),
    "lstmLayer_bp": of_first_results(layer, lambda call: sum(call.flags[5:])),
    "lstmLayerCell": forward(layer_cell),
    "lstmLayerCellBp": of_first_results(layer_cell, lambda _: 1),
    "sru": forward(sru),
    "sruCell": forward(sru_cell),
    "sru_bi": forward(lambda call: sru_both_ways(call)[:1]),
    "sru_bp": partial(sru_gradients, sru),
    "sru_bi_bp": partial(sru_gradients, sru_both_ways),
}
