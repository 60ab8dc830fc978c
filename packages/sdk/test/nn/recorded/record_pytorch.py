"""Writes pytorch.json: what PyTorch gives, in float64, for the cases of the tests in the folder above.

Inputs and parameters are not stored. Both sides make them with `wave`, numbering them in order, in Weft's
layouts. Usage: python record_pytorch.py
"""

import json
import math
from pathlib import Path

import torch
from torch import nn
from torch.func import functional_call
from torch.nn import functional as F
from torch.optim import lr_scheduler

torch.set_default_dtype(torch.float64)


def wave(shape, number):
    positions = torch.arange(math.prod(shape), dtype=torch.float64)
    return torch.sin(1.7 * number + 0.9 * positions + 0.05 * positions**2).reshape(shape)


def flat(tensor):
    return [float(f"{value:.11g}") for value in tensor.flatten().tolist()]


def differentiate(function, *shapes):
    """The output, and the gradient of its product with wave 0 for each input and parameter."""
    operands = [wave(shape, number).requires_grad_() for number, shape in enumerate(shapes, 1)]
    output = function(*operands)
    grads = torch.autograd.grad((output * wave(output.shape, 0)).sum(), operands)
    return {"shape": list(output.shape), "output": flat(output), "grads": [flat(grad) for grad in grads]}


def channels_last(function):
    return lambda x, *rest: function(x.movedim(-1, 1), *rest).movedim(1, -1)


def batch_norm(x, gain, bias):
    """Two training batches and then one in evaluation, which shows the running statistics."""
    statistics = torch.zeros(3), torch.ones(3)
    batches = (x, True), (2 * x + 1, True), (x, False)
    return torch.cat([F.batch_norm(b, *statistics, gain, bias, training, 0.3) for b, training in batches])


def recurrent(layer, x, weights, state=None, lengths=None, reverse=False):
    """The outputs, with the final state's parts after them as further steps."""
    names = "weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0"
    weights = weights[0].T, weights[1].T, *weights[2:]
    named = {
        name + end: weight for name, weight in zip(names, weights, strict=True) for end in ("", "_reverse")
    }
    lengths = lengths or [x.shape[1]] * len(x)
    packed = nn.utils.rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
    output, final = functional_call(layer(3, 2, bidirectional=True), named, (packed, state))
    output = nn.utils.rnn.pad_packed_sequence(output, batch_first=True, total_length=x.shape[1])[0]
    parts = final if isinstance(final, tuple) else (final,)
    return torch.cat([output.chunk(2, -1)[reverse], *(part[int(reverse)][:, None] for part in parts)], 1)


def lstm(x, input_weight, hidden_weight, bias, **options):
    return recurrent(nn.LSTM, x, (input_weight, hidden_weight, bias, torch.zeros(8)), **options)


def gru(x, input_weight, hidden_weight, bias, candidate_bias, **options):
    hidden_bias = torch.cat([torch.zeros(4), candidate_bias])
    return recurrent(nn.GRU, x, (input_weight, hidden_weight, bias, hidden_bias), **options)


def multi_head(x, context, qkv, qkv_bias, output, output_bias, **masks):
    named = {"in_proj_weight": qkv.T, "in_proj_bias": qkv_bias}
    named |= {"out_proj.weight": output.T, "out_proj.bias": output_bias}
    layer = nn.MultiheadAttention(4, 2, batch_first=True)
    return functional_call(layer, named, (x, context, context), masks)[0]


LSTM = (3, 8), (2, 8), (8,)
GRU = (3, 6), (2, 6), (6,), (2,)
HEADS = (4, 12), (12,), (4, 4), (4,)
QKV = (2, 3, 4), (2, 5, 4), (2, 5, 2)
PAIR = (2, 3), (2, 3)
BLIND_ROW = torch.tensor([[1, 0, 1, 1, 0], [0, 0, 0, 0, 0], [0, 1, 0, 0, 0]]).bool()
PADDING = torch.tensor([[0, 0, 0, 1, 1], [0, 0, 0, 0, 0]]).bool()

LAYERS = {
    "linear": (lambda x, w, b: F.linear(x, w.T, b), (2, 2, 3), (3, 4), (4,)),
    "conv1d": (
        channels_last(lambda x, w, b: F.conv1d(x, w.permute(2, 1, 0), b, stride=2, padding=1)),
        *((2, 7, 2), (3, 2, 3), (3,)),
    ),
    "conv2d same, dilated, grouped": (
        channels_last(lambda x, w, b: F.conv2d(x, w.permute(3, 2, 0, 1), b, 1, "same", 2, 2)),
        *((1, 5, 4, 4), (3, 3, 2, 2), (2,)),
    ),
    "conv2d strided, without a bias": (
        channels_last(lambda x, w: F.conv2d(x, w.permute(3, 2, 0, 1), stride=(2, 1))),
        *((2, 5, 4, 1), (3, 2, 1, 3)),
    ),
    "transposed conv2d": (
        channels_last(lambda x, w, b: F.conv_transpose2d(x, w.permute(3, 2, 0, 1), b, stride=2)),
        *((1, 3, 2, 2), (3, 3, 3, 2), (3,)),
    ),
    "embedding, tied to the output": (
        lambda w: F.linear(F.embedding(torch.tensor([[3, 0], [3, 1]]), w), w),
        (5, 3),
    ),
    "layer norm": (lambda x, gain, bias: F.layer_norm(x, (4,), gain, bias), (3, 4), (4,), (4,)),
    "rms norm": (lambda x, gain: F.rms_norm(x, (4,), gain, 1e-3), (3, 4), (4,)),
    "batch norm": (channels_last(batch_norm), (2, 2, 2, 3), (3,), (3,)),
    "lstm": (lstm, (2, 4, 3), *LSTM),
    "lstm from a state": (
        lambda x, h, c, *rest: lstm(x, *rest, state=(h.expand(2, 2, 2), c.expand(2, 2, 2))),
        *((2, 4, 3), (2, 2), (2, 2), *LSTM),
    ),
    "lstm reversed, with lengths": (lambda *a: lstm(*a, lengths=[2, 4], reverse=True), (2, 4, 3), *LSTM),
    "gru": (gru, (2, 4, 3), *GRU),
    "gru with lengths": (lambda *a: gru(*a, lengths=[3, 1]), (2, 4, 3), *GRU),
    "attention with a blind query": (lambda *a: F.scaled_dot_product_attention(*a, BLIND_ROW), *QKV),
    "attention with a float mask": (lambda *a: F.scaled_dot_product_attention(*a, scale=0.7), *QKV, (3, 5)),
    "attention beside a cache": (
        lambda *a: F.scaled_dot_product_attention(*a, torch.ones(3, 5).tril(2).bool()),
        *QKV,
    ),
    "causal self-attention": (
        lambda x, *rest: multi_head(x, x, *rest, attn_mask=torch.ones(3, 3).triu(1).bool()),
        *((2, 3, 4), *HEADS),
    ),
    "cross-attention with padding": (
        lambda *a: multi_head(*a, key_padding_mask=PADDING),
        *((2, 3, 4), (2, 5, 4), *HEADS),
    ),
    "mean squared error": (F.mse_loss, *PAIR),
    "mean absolute error": (lambda x, y: F.l1_loss(x, y, reduction="sum"), *PAIR),
    "huber loss": (lambda x, y: F.huber_loss(x, y, reduction="none", delta=0.8), *PAIR),
    "binary cross-entropy": (
        lambda x, y: F.binary_cross_entropy_with_logits(30 * x, y * y, pos_weight=torch.tensor(2.0)),
        *PAIR,
    ),
    "kl divergence": (lambda x, y: F.kl_div(x.log_softmax(1), y.softmax(1), reduction="batchmean"), *PAIR),
}


def train(make, before_step=lambda parameters: None, schedule=None, accumulate=1):
    """A weight and a bias after 12 batches of a small regression."""
    weight, bias = parameters = [wave((3, 2), 1).requires_grad_(), wave((2,), 2).requires_grad_()]
    optimizer = make(parameters)
    scheduler = schedule and schedule(optimizer)
    for batch in range(12):
        x, y = wave((4, 3), 10 + batch), wave((4, 2), 30 + batch)
        (F.mse_loss(x @ weight + bias, y) / accumulate).backward()
        if (batch + 1) % accumulate == 0:
            before_step(parameters)
            optimizer.step()
            optimizer.zero_grad()
            if scheduler:
                scheduler.step()
    return flat(weight) + flat(bias)


SGD, Adam, AdamW = torch.optim.SGD, torch.optim.Adam, torch.optim.AdamW


def warm_cosine(optimizer):
    phases = lr_scheduler.LinearLR(optimizer, 1 / 3, 1, 2), lr_scheduler.CosineAnnealingLR(optimizer, 9, 0.01)
    return lr_scheduler.SequentialLR(optimizer, list(phases), [3])


OPTIMIZERS = {
    "sgd": train(lambda p: SGD(p, 0.1)),
    "sgd with momentum and decay": train(lambda p: SGD(p, 0.1, momentum=0.8, weight_decay=0.05)),
    "sgd with nesterov": train(lambda p: SGD(p, 0.1, momentum=0.8, nesterov=True)),
    "adam": train(lambda p: Adam(p, 0.1)),
    "adam with other settings": train(lambda p: Adam(p, 0.1, (0.7, 0.9), 1e-2, weight_decay=0.1)),
    "adamw": train(lambda p: AdamW(p, 0.1)),
    "adamw with groups": train(
        lambda p: AdamW(
            [{"params": p[:1]}, {"params": p[1:], "lr": 0.02, "weight_decay": 0}], 0.1, weight_decay=0.3
        )
    ),
    "clipping by norm": train(lambda p: SGD(p, 0.1), lambda p: nn.utils.clip_grad_norm_(p, 1.5)),
    "clipping by value": train(lambda p: SGD(p, 0.1), lambda p: nn.utils.clip_grad_value_(p, 0.3)),
    "accumulation": train(lambda p: Adam(p, 0.1), lambda p: nn.utils.clip_grad_value_(p, 0.5), accumulate=3),
    "a frozen bias": train(lambda p: AdamW(p[:1], 0.1)),
    "warm-up and cosine decay": train(lambda p: AdamW(p, 0.1), schedule=warm_cosine),
    "linear decay": train(lambda p: SGD(p, 0.1), schedule=lambda o: lr_scheduler.LinearLR(o, 1, 0.2, 8)),
    "exponential decay": train(lambda p: SGD(p, 0.1), schedule=lambda o: lr_scheduler.ExponentialLR(o, 0.8)),
    "staircase decay": train(lambda p: SGD(p, 0.1), schedule=lambda o: lr_scheduler.StepLR(o, 5, 0.5)),
    "piecewise rates": train(
        lambda p: SGD(p, 0.1), schedule=lambda o: lr_scheduler.MultiStepLR(o, [2, 7], 0.5)
    ),
    "a user's rmsprop": train(lambda p: torch.optim.RMSprop(p, 0.01, alpha=0.9)),
    "a user's adagrad": train(lambda p: torch.optim.Adagrad(p, 0.1, initial_accumulator_value=0.25, eps=0)),
}

recorded = {
    "torch": torch.__version__,
    "layers": {name: differentiate(*case) for name, case in LAYERS.items()},
    "optimizers": OPTIMIZERS,
}
Path(__file__).with_name("pytorch.json").write_text(json.dumps(recorded) + "\n")
