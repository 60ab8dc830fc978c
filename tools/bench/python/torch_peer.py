"""The workloads in PyTorch. Usage: python torch_peer.py [--compile] WORKLOAD"""

import ctypes
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import inputs
from inputs import Affine, Block, ConvNet, Floats, Labels, ResNet, Transformer
from timing import Call, serve

COMPILE = "--compile" in sys.argv


def configure() -> None:
    # Denormals are slow, and the other peers flush them unasked.
    torch.set_flush_denormal(True)
    if sys.platform == "linux":
        torch.set_num_threads(len(os.sched_getaffinity(0)))
    # In conda-forge's build, Sleef is a library of its own. Without it, Inductor's test for vector
    # instructions fails in silence, and all its kernels come out scalar.
    sleef = Path(sys.prefix, "lib", "libsleef.so")
    if COMPILE and sleef.exists():
        import torch._inductor.config as inductor

        ctypes.CDLL(str(sleef), mode=ctypes.RTLD_GLOBAL)
        inductor.cpp.vec_isa_ok = True


def maybe_compile(
    function: Callable[..., Tensor], options: dict[str, bool | int] | None = None
) -> Callable[..., Tensor]:
    if not COMPILE:
        return function
    compiled: Callable[..., Tensor] = torch.compile(function, dynamic=False, fullgraph=True, options=options)
    return compiled


def plain_call(function: Callable[..., Tensor], *arrays: object) -> Call:
    arguments = inputs.map_leaves(torch.as_tensor, arrays)
    return lambda: function(*arguments).numpy()


def parameter(array: Floats) -> Tensor:
    value = torch.from_numpy(array)
    if value.ndim == 4:  # An HWIO filter becomes OIHW, in the layout that oneDNN runs fastest.
        value = value.permute(3, 2, 0, 1).clone(memory_format=torch.channels_last)
    return value.requires_grad_()


def inference_call(function: Callable[[Any, Tensor], Tensor], initial: object, x: Floats) -> Call:
    model = inputs.map_leaves(lambda array: parameter(array).detach(), initial)
    batch = torch.from_numpy(x).movedim(-1, 1)
    forward = torch.inference_mode()(maybe_compile(function))
    return lambda: forward(model, batch).numpy()


def training_call(
    loss_of: Callable[[Any, Tensor, Tensor], Tensor], initial: object, x: Floats | Labels, y: Labels
) -> Call:
    model = inputs.map_leaves(parameter, initial)
    batch = torch.from_numpy(x), torch.from_numpy(y.astype(np.int64))
    forward = maybe_compile(loss_of)
    optimizer = torch.optim.Adam(
        inputs.leaves(model),
        lr=inputs.LEARNING_RATE,
        betas=inputs.ADAM_BETAS,
        eps=inputs.ADAM_EPSILON,
        fused=True,
    )

    def call() -> float:
        optimizer.zero_grad(set_to_none=True)
        loss = forward(model, *batch)
        loss.backward()
        optimizer.step()
        return float(loss.item())

    return call


def linear(layer: Affine[Tensor], x: Tensor) -> Tensor:
    return layer.bias.addmm(x, layer.weight)


def perceptron(layers: tuple[Affine[Tensor], ...], x: Tensor) -> Tensor:
    for layer in layers[:-1]:
        x = torch.relu_(linear(layer, x))
    return linear(layers[-1], x)


def convolve(layer: Affine[Tensor], x: Tensor, stride: int = 1, groups: int = 1) -> Tensor:
    return functional.conv2d(x, layer.weight, layer.bias, stride, layer.weight.shape[2] // 2, groups=groups)


def layer_norm(layer: Affine[Tensor], x: Tensor) -> Tensor:
    return functional.layer_norm(x, layer.weight.shape, layer.weight, layer.bias, eps=inputs.NORM_EPSILON)


def gelu(x: Tensor) -> Tensor:
    return functional.gelu(x, approximate="tanh")


def matmul(*sizes: int) -> Call:
    def product(left: Tensor, right: Tensor) -> Tensor:
        return torch.mm(left, right)

    return plain_call(maybe_compile(product), *inputs.matmul(*sizes))


def mlp(batch: int = 128, widths: tuple[int, ...] = (784, 512, 256, 10)) -> Call:
    def loss_of(layers: tuple[Affine[Tensor], ...], x: Tensor, labels: Tensor) -> Tensor:
        return functional.cross_entropy(perceptron(layers, x), labels)

    return training_call(loss_of, *inputs.mlp(batch, widths))


def cnn() -> Call:
    def loss_of(model: ConvNet[Tensor], images: Tensor, labels: Tensor) -> Tensor:
        # Moving the channel axis copies nothing: the memory stays channels-last throughout.
        x = images.movedim(3, 1)
        for layer in model.convolutions:
            x = torch.relu_(convolve(layer, x))
            x = functional.max_pool2d(x, kernel_size=2)
        features = torch.relu_(linear(model.hidden, x.movedim(1, 3).flatten(start_dim=1)))
        return functional.cross_entropy(linear(model.output, features), labels)

    return training_call(loss_of, *inputs.cnn())


def gpt() -> Call:
    def self_attention(block: Block[Tensor], rows: Tensor, batch: int, length: int) -> Tensor:
        parts = linear(block.qkv, rows).view(batch, length, 3, inputs.ATTENTION_HEADS, -1).unbind(dim=2)
        query, key, value = (part.swapaxes(1, 2) for part in parts)
        mixed = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        return linear(block.projection, mixed.swapaxes(1, 2).reshape_as(rows))

    def loss_of(model: Transformer[Tensor], tokens: Tensor, targets: Tensor) -> Tensor:
        rows = torch.flatten(functional.embedding(tokens, model.tokens) + model.positions, end_dim=1)
        for block in model.blocks:
            rows = rows + self_attention(block, layer_norm(block.attention_norm, rows), *tokens.shape)
            rows = rows + linear(block.contract, gelu(linear(block.expand, layer_norm(block.mlp_norm, rows))))
        logits = linear(model.head, layer_norm(model.final_norm, rows))
        return functional.cross_entropy(logits, targets.view(-1))

    return training_call(loss_of, *inputs.gpt())


def lstm() -> Call:
    # The compiler unrolls this loop. That takes minutes once, and gives PyTorch's best time.
    def loss_of(gates: Affine[Tensor], sequence: Tensor) -> Tensor:
        hidden = cell = torch.zeros(sequence.shape[1], len(gates.bias) // 4)
        for x in torch.unbind(sequence):
            write, forget, candidate, output = linear(gates, torch.cat((x, hidden), dim=1)).chunk(4, dim=1)
            cell = torch.sigmoid(forget) * cell + torch.sigmoid(write) * torch.tanh(candidate)
            hidden = torch.sigmoid(output) * torch.tanh(cell)
        return torch.mean(torch.square(hidden))

    initial, steps = inputs.lstm()
    gates, sequence = inputs.map_leaves(parameter, initial), torch.from_numpy(steps)
    forward = maybe_compile(loss_of)

    def call() -> object:
        weight_grad, _ = torch.autograd.grad(forward(gates, sequence), tuple(gates))
        return weight_grad.numpy()

    return call


def mandelbrot() -> Call:
    def escape_counts(x: Tensor, y: Tensor) -> Tensor:
        def unfinished(*orbit: Tensor) -> Tensor:
            _, _, bounded, _, iteration = orbit
            return torch.any(bounded) & (iteration < inputs.ESCAPE_LIMIT)

        def iterate(*orbit: Tensor) -> tuple[Tensor, ...]:
            a, b, bounded, counts, iteration = orbit
            real = torch.where(bounded, a * a - b * b + x, a)
            imaginary = torch.where(bounded, 2 * a * b + y, b)
            return real, imaginary, real * real + imaginary * imaginary <= 4, counts + bounded, iteration + 1

        orbit: tuple[Tensor, ...] = (
            torch.zeros(x.shape),
            torch.zeros(x.shape),
            torch.ones(x.shape, dtype=torch.bool),
            torch.zeros(x.shape, dtype=torch.int32),
            torch.zeros((), dtype=torch.int32),
        )
        if COMPILE:
            orbit = torch.while_loop(unfinished, iterate, orbit)
        else:
            while unfinished(*orbit):
                orbit = iterate(*orbit)
        return orbit[3]

    # The C++ wrapper takes the loop out of Python. Inductor's vector code for masks loses to its scalar code.
    options: dict[str, bool | int] = {"cpp_wrapper": True, "cpp.simdlen": 1}
    return plain_call(maybe_compile(escape_counts, options), *inputs.mandelbrot())


def collatz() -> Call:
    def with_statements(limit: Tensor) -> Tensor:
        start, steps = limit.new_ones(()), limit.new_zeros(())
        while start <= limit:
            n = start
            while n != 1:
                n = n * 3 + 1 if n % 2 else n // 2
                steps += 1
            start = start + 1
        return steps

    def with_operators(limit: Tensor) -> Tensor:
        def advance(n: Tensor, steps: Tensor) -> tuple[Tensor, Tensor]:
            return torch.cond(n % 2 == 0, lambda n: n // 2, lambda n: n * 3 + 1, (n,)), steps + 1

        def add_walk(start: Tensor, steps: Tensor) -> tuple[Tensor, Tensor]:
            # A loop's results may not alias its operands.
            _, steps = torch.while_loop(lambda n, _: n != 1, advance, (start.clone(), steps.clone()))
            return start + 1, steps

        first = limit.new_ones(()), limit.new_zeros(())
        _, steps = torch.while_loop(lambda start, _: start <= limit, add_walk, first)
        return steps

    total_steps = maybe_compile(with_operators, {"cpp_wrapper": True}) if COMPILE else with_statements
    return plain_call(total_steps, np.array(inputs.COLLATZ_LIMIT, np.int32))


def norm() -> Call:
    def normalise(x: Tensor, layer: Affine[Tensor]) -> Tensor:
        return torch.softmax(gelu(layer_norm(layer, x)), dim=-1)

    return plain_call(maybe_compile(normalise), *inputs.norm())


def call() -> Call:
    return plain_call(maybe_compile(lambda x: x * 2 + 1), inputs.call())


def batch_of_one() -> Call:
    layers, x, _ = inputs.mlp(*inputs.BATCH_OF_ONE)
    return inference_call(perceptron, layers, x)


def convolution(features: int, stride: int, groups: int) -> Call:
    def layer_of(layer: Affine[Tensor], x: Tensor) -> Tensor:
        return torch.relu_(convolve(layer, x, stride, groups))

    x, layer = inputs.convolution(features, groups)
    return inference_call(layer_of, layer, x)


def resnet18() -> Call:
    def classify(model: ResNet[Tensor], x: Tensor) -> Tensor:
        x = functional.max_pool2d(torch.relu_(convolve(model.stem, x, stride=2)), 3, stride=2, padding=1)
        for first, second, *projection in model.blocks:
            hidden = torch.relu_(convolve(first, x, stride=2 if projection else 1))
            shortcut = convolve(projection[0], x, stride=2) if projection else x
            x = torch.relu_(convolve(second, hidden).add_(shortcut))
        return linear(model.head, x.mean(dim=(2, 3)))

    return inference_call(classify, *inputs.resnet18())


if __name__ == "__main__":
    configure()
    main = mlp, cnn, gpt, lstm, mandelbrot, collatz, norm, call
    serve(
        {prepare.__name__: prepare for prepare in main}
        | {name: partial(matmul, *sizes) for name, sizes in inputs.PRODUCTS.items()}
        | {
            "mlp-odd": partial(mlp, *inputs.ODD_MLP),
            "batch-one": batch_of_one,
            "conv-strided": partial(convolution, features=64, stride=2, groups=1),
            "conv-depthwise": partial(convolution, features=128, stride=1, groups=128),
            "resnet18": resnet18,
        }
    )
