"""Runs in MMPose's environment. Saves random weights for CONFIG_NAME to OUTPUT.pth, and prints the config's path."""

import sys
from pathlib import Path

import mmpose
import torch
from mmpose.apis import init_model

config_name, output_path = sys.argv[1:]
config_path = next(Path(mmpose.__file__).parent.rglob(f"{config_name}.py"))
torch.manual_seed(0)
model = init_model(str(config_path), None, "cpu")
for layer in model.modules():
    layer.momentum = None  # one batch sets the batch-norm statistics, so that the outputs depend on the image
    if isinstance(layer, torch.nn.modules.batchnorm._BatchNorm):  # nearly linear, or rounding errors grow with depth
        torch.nn.init.constant_(layer.weight, 0.4)
        torch.nn.init.constant_(layer.bias, 1)
    if isinstance(layer, torch.nn.ConvTranspose2d):  # constant kernels give smooth heatmaps
        layer.weight.data = layer.weight.data.mean((2, 3), keepdim=True).expand_as(layer.weight).clone()
with torch.no_grad():
    model.train()(torch.nn.functional.interpolate(torch.randn(4, 3, 16, 12), (256, 192), mode="bilinear"), None)
torch.save({"state_dict": model.state_dict(), "meta": {}}, output_path)
print(config_path)
