"""PyTorch's twin of ResNet.java, and of its inference step in ResNetSteps.java."""

import torch
from torch import Tensor, nn
from torch_arrays import Step

IMAGE = (3, 224, 224)
CLASSES = 1000
EXPANSION = 4


def normalised(inputs: int, outputs: int, taps: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, taps, stride, taps // 2, bias=False), nn.BatchNorm2d(outputs))


class Bottleneck(nn.Module):  # type: ignore[misc]  # The linters run without PyTorch.
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        outputs = EXPANSION * width
        narrow = normalised(inputs, width, 1), nn.ReLU(inplace=True)
        middle = normalised(width, width, 3, stride), nn.ReLU(inplace=True)
        self.body = nn.Sequential(*narrow, *middle, normalised(width, outputs, 1))
        self.shortcut = nn.Identity() if inputs == outputs else normalised(inputs, outputs, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.body(x)
        return y.add_(self.shortcut(x)).relu_()


def resnet50() -> nn.Module:
    channels = 64
    layers = [normalised(IMAGE[0], channels, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)]
    for stage, blocks in enumerate((3, 4, 6, 3)):
        width = 64 << stage
        for block in range(blocks):
            layers.append(Bottleneck(channels, width, 2 if block == 0 and stage > 0 else 1))
            channels = EXPANSION * width
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, CLASSES))


def inference() -> Step:
    model, image = resnet50().cuda().eval(), torch.rand(1, *IMAGE)

    def step() -> object:
        with torch.inference_mode():
            return model(image.cuda()).softmax(1).cpu()

    return step
