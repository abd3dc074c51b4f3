"""Stored measures, which are in pixels, as users see them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from seston.runs.run import Run


class PixelSizes:
    def __init__(self, run: Run) -> None:
        self._samples = pa.array(run.samples, pa.string())
        self._microns = np.array([s.facts.microns_per_pixel for s in run.samples.values()], float)

    def of(self, objects: pa.Table) -> NDArray[np.float64]:
        """Microns per pixel for each row, or NaN."""
        return self._microns[pc.index_in(objects["sample"], self._samples).to_numpy()]

    def with_microns(self, objects: pa.Table) -> pa.Table:
        scale = self.of(objects)
        area, length, width, biovolume = (
            objects[name].to_numpy()
            for name in ("area_px", "length_px", "body_width_px", "biovolume_px")
        )
        columns = {
            "diameter_px": diameter(area),
            "area_um2": area * scale**2,
            "diameter_um": diameter(area) * scale,
            "length_um": length * scale,
            "width_um": width * scale,
            "biovolume_um3": biovolume * scale**3,
        }
        for name, values in columns.items():
            objects = objects.append_column(name, pa.array(values, pa.float32(), from_pandas=True))
        return objects


def diameter(area: NDArray[np.float32]) -> NDArray[np.float32]:
    """That of a circle with the same area."""
    return 2 * np.sqrt(area / np.float32(np.pi))
