"""What is known about a sample's water, and the one formula that turns it into a volume."""

from dataclasses import dataclass
from datetime import datetime

SETUPS = ("flow", "transect", "fixed")


@dataclass(frozen=True)
class SampleFacts:
    """Nothing here is ever guessed."""

    time: datetime | None = None
    instrument: str | None = None
    site: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    depth_m: float | None = None
    depth_max_m: float | None = None
    """For a tow or a profile, which starts at `depth_m`."""
    microns_per_pixel: float | None = None

    imaged_ml: float | None = None
    filtered_l: float | None = None
    concentrate_ml: float | None = None
    dilution_factor: float | None = None
    whole: bool = True
    """False when objects may have been filtered out of the source."""
    is_weighted_catch: bool = False
    """The objects' weights already scale them up to all that the net caught."""
    needs: tuple[str, ...] = ()
    """Facts that are optional elsewhere, but that this instrument's arithmetic cannot skip."""
    volume_source: str | None = None

    @property
    def missing(self) -> list[str]:
        """The sample sheet's columns that a volume still lacks."""
        is_concentrated = self.concentrate_ml or (self.filtered_l and self.imaged_ml)
        if is_concentrated or (self.filtered_l and not self.is_weighted_catch):
            wanted = ["imaged_ml", "filtered_l", "concentrate_ml"]
        else:
            wanted = ["filtered_l" if self.is_weighted_catch else "imaged_ml"]
        return [name for name in dict.fromkeys([*wanted, *self.needs]) if not getattr(self, name)]

    @property
    def volume_ml(self) -> float | None:
        """The water that the weighted objects came from."""
        if self.missing:
            return None
        concentration = (
            1000 * self.filtered_l / (self.concentrate_ml or 1) if self.filtered_l else 1
        )
        return (self.imaged_ml or 1) * concentration / (self.dilution_factor or 1)

    @property
    def series(self) -> str:
        """One instrument, site and depth. A position stands in for a site that has no name."""
        place = self.site
        if not place and self.latitude is not None and self.longitude is not None:
            place = f"{self.latitude:.1f}, {self.longitude:.1f}"
        depths = dict.fromkeys(f"{d:g}" for d in (self.depth_m, self.depth_max_m) if d is not None)
        depth = f"{' to '.join(depths)} m" if depths else None
        return " / ".join(filter(None, [self.instrument, place, depth]))


@dataclass(frozen=True)
class Survey:
    """How a film was made, which only the user can say."""

    setup: str | None = None
    start_s: float | None = None
    end_s: float | None = None
    frame_left: float = 0
    frame_top: float = 0
    frame_right: float = 1
    frame_bottom: float = 1
    """The counted part of the frame, in shares of its width and height."""
    flow_ml_per_min: float | None = None
    imaged_fraction: float | None = None
    swath_m: float | None = None
    length_m: float | None = None

    @property
    def implied_setup(self) -> str | None:
        return self.setup or (
            "flow" if self.flow_ml_per_min else "transect" if self.swath_m else None
        )

    def lacking(self, *names: str) -> list[str]:
        return [name for name in names if not getattr(self, name)]
