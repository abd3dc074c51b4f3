import io

import numpy as np
from PIL import Image

TINY = {
    "backbone": "test_efficientnet",
    "weights": "random",
    "input_size": 32,
    "frozen": 0,
    "batch_size": 32,
    "learning_rate": 0.01,
}


def encoded(image, kind, **options):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def cut_off(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])


def nonzero(counts):
    return {(row.sample, row.label): row[5] for row in counts.itertuples() if row[5] > 0}
