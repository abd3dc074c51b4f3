"""The field's two recipes, timed on the same files. Weights do not matter for timing."""

import tempfile
import time
import warnings
from collections.abc import Callable
from itertools import batched
from pathlib import Path

import numpy as np
import onnxruntime
import timm
import torch
from PIL import Image

BATCH_SIZE = 32


def images_per_second(
    files: list[Path], side: int, network: Callable[[np.ndarray], object]
) -> float:
    """Read with Pillow and run in batches of 32, as the field's tools do."""

    def run(batch: list[Path]) -> None:
        images = [Image.open(f).convert("RGB").resize((side, side), Image.BILINEAR) for f in batch]
        network(np.ascontiguousarray(np.stack(images).transpose(0, 3, 1, 2), np.float32) / 255)

    run(files[:BATCH_SIZE])
    started = time.perf_counter()
    for batch in batched(files, BATCH_SIZE):
        run(batch)
    return len(files) / (time.perf_counter() - started)


def stock(files: list[Path], classes: int) -> float:
    """ResNet-50 at 224 px in PyTorch."""
    network = timm.create_model("resnet50", num_classes=classes).eval()
    with torch.inference_mode():
        return images_per_second(files, 224, lambda batch: network(torch.from_numpy(batch)))


def leanest(files: list[Path], classes: int) -> float:
    """EfficientNetV2-B0 at 100 px on ONNX Runtime, with one view."""
    network = timm.create_model("tf_efficientnetv2_b0", num_classes=classes, exportable=True).eval()
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        graph = Path(scratch, "leanest.onnx")
        example = (torch.zeros(BATCH_SIZE, 3, 100, 100),)
        axes = {"images": {0: "batch"}}
        torch.onnx.export(
            network, example, graph, input_names=["images"], dynamic_axes=axes, dynamo=False
        )
        session = onnxruntime.InferenceSession(graph)
    return images_per_second(files, 100, lambda batch: session.run(None, {"images": batch}))
