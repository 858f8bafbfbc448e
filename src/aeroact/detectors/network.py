"""The detector network: a small, fully convolutional centre-point detector."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

SCORE_CHANNEL_COUNT = 2  # person and boat; the box's x and y offsets and log width and height follow, all in cells
_PRIOR_LOGIT, _PRIOR_LOG_SIZE = -5.0, 1.8
_SUBCELL_COUNT = 4  # the head has a stride of 8, and predicts 2 x 2 cells


class _ConvBlock(nn.Module):
    def __init__(self, input_channels: int, output_channels: int, stride: int = 1, kernel_size: int = 3) -> None:
        super().__init__()
        self.conv = nn.Conv2d(input_channels, output_channels, kernel_size, stride, kernel_size // 2, bias=False)
        self.norm: nn.Module = nn.BatchNorm2d(output_channels)

    def forward(self, features: Tensor) -> Tensor:
        return F.relu(self.norm(self.conv(features)), inplace=True)


class DetectorNetwork(nn.Module):
    """Dense 3 x 3 convolutions, which CPUs run fastest, with a receptive field of 127 pixels."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(_ConvBlock(3, 16, 2), _ConvBlock(16, 32, 2), _ConvBlock(32, 48, 2))
        self.fine, self.reduction = _ConvBlock(48, 48), _ConvBlock(48, 96, 2)
        self.coarse = nn.Sequential(_ConvBlock(96, 96), _ConvBlock(96, 96))
        self.lateral, self.merge = _ConvBlock(96, 48, kernel_size=1), _ConvBlock(48, 48)
        priors = torch.tensor([_PRIOR_LOGIT] * SCORE_CHANNEL_COUNT + [0, 0] + [_PRIOR_LOG_SIZE] * 2)
        self.head = nn.Conv2d(48, len(priors) * _SUBCELL_COUNT, 1)
        self.head.bias = nn.Parameter(priors.repeat_interleave(_SUBCELL_COUNT))
        nn.init.normal_(self.head.weight, std=0.01)

    def forward(self, images: Tensor) -> Tensor:
        """Return the maps [N, 6, H / 4, W / 4] of uint8 RGB `images` [N, H, W, 3]."""
        fine = self.stem(images.float().permute(0, 3, 1, 2) / 64 - 2)  # TensorRT supports only Cast on uint8
        fine = fine + self.fine(fine)
        coarse = self.reduction(fine)
        context = F.interpolate(self.lateral(coarse + self.coarse(coarse)), scale_factor=2.0)
        return F.pixel_shuffle(self.head(self.merge(fine + context)), 2)

    def fold_normalisation(self) -> None:
        """Merge each batch normalisation into its convolution, and switch to evaluation mode."""
        for block in self.eval().modules():
            if isinstance(block, _ConvBlock) and isinstance(block.norm, nn.BatchNorm2d):
                block.conv, block.norm = nn.utils.fuse_conv_bn_eval(block.conv, block.norm), nn.Identity()

    def shift_person_logits(self, offset: float) -> None:
        """Add `offset` to every person logit."""
        assert self.head.bias is not None
        self.head.bias.data[:_SUBCELL_COUNT] += offset


def create_network() -> DetectorNetwork:
    """Return a network with seeded random weights."""
    torch.manual_seed(0)
    return DetectorNetwork()
