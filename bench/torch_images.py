"""PyTorch's twins of Models.java, ResNet.java and ImageRows.java."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch_steps import DEVICE, Step, inference, size, training

SIDE = size(224, 72)
CLASSES = size(1000, 3)
BATCH = size(32, 2)
WIDTH = size(64, 2)
EXPANSION = 4


def relu() -> nn.Module:
    return nn.ReLU(inplace=True)


def lenet() -> nn.Module:
    first = nn.Unflatten(1, (1, 28, 28)), nn.Conv2d(1, 20, 5), relu(), nn.MaxPool2d(2)
    second = nn.Conv2d(20, 50, 5), relu(), nn.MaxPool2d(2)
    return nn.Sequential(*first, *second, nn.Flatten(), nn.Linear(800, 500), relu(), nn.Linear(500, 10))


def mlp() -> nn.Module:
    return nn.Sequential(nn.Linear(784, 1024), relu(), nn.Linear(1024, 1024), relu(), nn.Linear(1024, 10))


def on_digits(mode: str, model: nn.Module, batch: int) -> Step:
    return training(mode, model, torch.rand(batch, 784), torch.randint(10, (batch,)))


def normalised(inputs: int, outputs: int, kernel_size: int, stride: int, bias: bool) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel_size, stride, kernel_size // 2, bias=bias)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class Bottleneck(nn.Module):  # type: ignore[misc]  # The linters run without PyTorch.
    def __init__(self, inputs: int, width: int, stride: int, is_zoo: bool) -> None:
        super().__init__()
        outputs = EXPANSION * width
        narrow = normalised(inputs, width, 1, stride if is_zoo else 1, is_zoo), relu()
        middle = normalised(width, width, 3, 1 if is_zoo else stride, is_zoo), relu()
        self.body = nn.Sequential(*narrow, *middle, normalised(width, outputs, 1, 1, is_zoo))
        self.shortcut = nn.Identity() if inputs == outputs else normalised(inputs, outputs, 1, stride, is_zoo)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.body(x)
        return y.add_(self.shortcut(x)).relu_()


def resnet50(is_zoo: bool) -> nn.Module:
    channels = WIDTH
    layers = [normalised(3, channels, 7, 2, is_zoo), relu(), nn.MaxPool2d(3, 2, 0 if is_zoo else 1)]
    for stage, blocks in enumerate((3, 4, 6, 3)):
        width = WIDTH << stage
        for block in range(blocks):
            layers.append(Bottleneck(channels, width, 2 if block == 0 and stage > 0 else 1, is_zoo))
            channels = EXPANSION * width
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, CLASSES))


def rectified(inputs: int, outputs: int, kernel_size: int = 3) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel_size, padding="same"), relu())


def dense_head(inputs: int, dropout: Callable[[], nn.Module]) -> nn.Module:
    """Its weights are drawn on the device, which is much quicker."""
    wide = 64 * WIDTH
    with torch.device(DEVICE):
        hidden = dropout(), nn.Linear(inputs, wide), relu(), dropout(), nn.Linear(wide, wide), relu()
        return nn.Sequential(nn.Flatten(), *hidden, nn.Linear(wide, CLASSES))


def vgg16() -> nn.Module:
    channels = 3
    layers = []
    for stage, count in enumerate((2, 2, 3, 3, 3)):
        for _ in range(count):
            layers.append(rectified(channels, WIDTH << min(stage, 3)))
            channels = WIDTH << min(stage, 3)
        layers.append(nn.MaxPool2d(2))
    return nn.Sequential(*layers, dense_head(channels * (SIDE // 32) ** 2, nn.Identity))


def alexnet() -> nn.Module:
    def normalise_and_pool() -> nn.Module:
        # PyTorch divides alpha by the window's size, and DL4J does not.
        return nn.Sequential(nn.LocalResponseNorm(5, alpha=5e-4, k=2), nn.MaxPool2d(3, 2))

    first = nn.Conv2d(3, WIDTH * 3 // 2, 11, 4, 2), relu(), normalise_and_pool()
    second = rectified(WIDTH * 3 // 2, 4 * WIDTH, 5), normalise_and_pool()
    rest = rectified(4 * WIDTH, 6 * WIDTH), rectified(6 * WIDTH, 6 * WIDTH), rectified(6 * WIDTH, 4 * WIDTH)
    return nn.Sequential(*first, *second, *rest, nn.MaxPool2d(3, 2), dense_head(4 * WIDTH * size(36, 1), nn.Dropout))


def mobilenet() -> nn.Module:
    def clipped(convolution: nn.Conv2d) -> nn.Module:
        return nn.Sequential(convolution, nn.BatchNorm2d(convolution.out_channels), nn.ReLU6(inplace=True))

    channels = WIDTH // 2
    layers = [clipped(nn.Conv2d(3, channels, 3, 2, 1, bias=False))]
    for stage, blocks in enumerate((1, 2, 2, 6, 2)):
        for block in range(blocks):
            stride = 2 if block == 0 and stage > 0 else 1
            layers.append(clipped(nn.Conv2d(channels, channels, 3, stride, 1, groups=channels, bias=False)))
            layers.append(clipped(nn.Conv2d(channels, WIDTH << stage, 1, bias=False)))
            channels = WIDTH << stage
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, CLASSES))


def autoencoder(mode: str) -> Step:
    widths = [WIDTH << level for level in range(4)]
    down = [nn.Conv2d(inputs, outputs, 4, 2, 1) for inputs, outputs in pairwise([3, *widths])]
    up = [nn.ConvTranspose2d(inputs, outputs, 4, 2, 1) for inputs, outputs in pairwise(reversed(widths))]
    hidden = [nn.Sequential(layer, nn.BatchNorm2d(layer.out_channels), relu()) for layer in [*down, *up]]
    model = nn.Sequential(*hidden, nn.ConvTranspose2d(WIDTH, 3, 4, 2, 1))
    images = torch.rand(size(128, 2), 3, size(64, 32), size(64, 32))
    return training(mode, model, images, torch.rand_like(images), nn.functional.mse_loss)


def c3d(mode: str) -> Step:
    channels = 3
    layers: list[nn.Module] = []
    for stage, count in enumerate((1, 1, 2, 2, 2)):
        if stage > 0:
            layers.append(nn.MaxPool3d((min(stage, 2), 2, 2)))
        for _ in range(count):
            layers += nn.Conv3d(channels, WIDTH << min(stage, 3), 3, padding=1), relu()
            channels = WIDTH << min(stage, 3)
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool3d(1), nn.Flatten(), nn.Linear(channels, CLASSES))
    clips = torch.rand(size(8, 2), 3, size(16, 8), size(112, 16), size(112, 16))
    return training(mode, model, clips, torch.randint(CLASSES, clips.shape[:1]))


def two_convolutions(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(rectified(inputs, outputs), rectified(outputs, outputs))


class UNetLevel(nn.Module):  # type: ignore[misc]
    """One level, and all those below it."""

    def __init__(self, inputs: int, width: int, below: int) -> None:
        super().__init__()
        inner = UNetLevel(width, 2 * width, below - 1) if below > 1 else two_convolutions(width, 2 * width)
        self.down = two_convolutions(inputs, width)
        self.inner = nn.Sequential(nn.MaxPool2d(2), inner, nn.Upsample(scale_factor=2), rectified(2 * width, width, 2))
        self.up = two_convolutions(2 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        skip = self.down(x)
        return self.up(torch.cat([skip, self.inner(skip)], 1))


def unet(mode: str) -> Step:
    side = size(256, 16)
    images = torch.rand(size(8, 2), 3, side, side)
    model = nn.Sequential(UNetLevel(3, WIDTH, 4), nn.Conv2d(WIDTH, 1, 1))
    return training(mode, model, images, images[:, :1].round(), nn.functional.binary_cross_entropy_with_logits)


def on_images(mode: str, model: nn.Module, batch: int = BATCH, is_half: bool = False) -> Step:
    return training(mode, model, torch.rand(batch, 3, SIDE, SIDE), torch.randint(CLASSES, (batch,)), is_half=is_half)


def predictions(mode: str, model: nn.Module, *shape: int) -> Step:
    return inference(mode, nn.Sequential(model, nn.Softmax(1)), torch.rand(1, *shape))


ROWS: dict[str, Callable[[str], Step]] = {
    "lenet": lambda mode: on_digits(mode, lenet(), size(64, 2)),
    "mlp": lambda mode: on_digits(mode, mlp(), size(128, 2)),
    "mlp_output": lambda mode: predictions(mode, mlp(), 784),
    "mlp_compiled": lambda mode: predictions(mode, mlp(), 784),
    "resnet50_zoo": lambda mode: on_images(mode, resnet50(is_zoo=True)),
    "resnet50_half": lambda mode: on_images(mode, resnet50(is_zoo=True), is_half=True),
    "vgg16": lambda mode: on_images(mode, vgg16()),
    "unet": unet,
    "alexnet": lambda mode: on_images(mode, alexnet(), 2 * BATCH),
    "mobilenet": lambda mode: on_images(mode, mobilenet()),
    "autoencoder": autoencoder,
    "c3d": c3d,
    "resnet50": lambda mode: on_images(mode, resnet50(is_zoo=False)),
    "resnet50_tf32": lambda mode: on_images(mode, resnet50(is_zoo=False)),
    "resnet50_inference": lambda mode: predictions(mode, resnet50(is_zoo=False), 3, SIDE, SIDE),
    "resnet50_compiled": lambda mode: predictions(mode, resnet50(is_zoo=False), 3, SIDE, SIDE),
}
