import io
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image

import seston
from seston import SestonError

TINY = {
    "backbone": "test_efficientnet",
    "weights": "random",
    "input_size": 32,
    "frozen": 0,
    "batch_size": 32,
    "learning_rate": 0.01,
}

_SMALL = {"weights": "random", "input_size": 32, "batch_size": 8, "int8": False}
TINY_METHODS = {
    "fast": _SMALL | {"backbone": "test_efficientnet"},
    "mdfa": _SMALL | {"backbone": "test_vit", "input_size": 48},
    "clip": _SMALL | {"backbone": "tiny"},
    "coop": _SMALL | {"backbone": "tiny"},
    "cocoop": _SMALL | {"backbone": "tiny"},
    "fusion": _SMALL | {"backbones": ["test_vit", "test_resnet", "test_efficientnet"]},
    "timm:test_resnet": _SMALL,
}


def never_abstaining(model, folder):
    shutil.copytree(model.folder, folder)
    model.card.model_copy(update={"trust": None}).write(folder)
    return seston.load(folder)


def randomised(module):
    """Move every parameter off its start, where many are zero and would hide a mistake."""
    for parameter in module.parameters():
        parameter.data.normal_(0, 0.3)
    return module.eval()


def encoded(image, kind, **options):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def cut_off(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])


def nonzero(counts):
    return {(row.sample, row.label): row[5] for row in counts.itertuples() if row[5] > 0}


@contextmanager
def skipping_without_weights():
    try:
        yield
    except SestonError as error:
        if "could not be downloaded" not in str(error):
            raise
        pytest.skip(str(error))
