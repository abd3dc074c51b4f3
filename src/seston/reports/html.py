"""Pages that stand alone: every style and picture is inside the file."""

import base64
import io
import math
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from seston import __version__
from seston.sources.pictures import Pixels

THUMBNAIL_SIDE = 96


def render(template: str, **values: Any) -> str:
    pages = Environment(
        loader=PackageLoader("seston.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["number"] = "{:,.0f}".format
    pages.filters["amount"] = _amount
    pages.filters["percent"] = "{:.1%}".format
    pages.filters["score"] = lambda v: "" if v is None or math.isnan(v) else f"{v:.3f}"
    return pages.get_template(template).render(version=__version__, **values)


def _amount(value: float) -> str:
    return "" if math.isnan(value) else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def thumbnail_url(pixels: Pixels, side: int = THUMBNAIL_SIDE) -> str:
    image = Image.fromarray(pixels)
    image.thumbnail((side, side))
    image.save(encoded := io.BytesIO(), "JPEG", quality=80)
    return data_url(encoded.getvalue(), "image/jpeg")
