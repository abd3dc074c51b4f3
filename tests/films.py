"""Films composed from crops, with every box known."""

from fractions import Fraction

import av
import cv2
import motmetrics
import numpy as np
import pandas as pd

from seston.detection.boxes import overlaps

BOX = ["left", "top", "right", "bottom"]


def blobs(random, count):
    """Crops that are bright on black."""
    crops = []
    for _ in range(count):
        long, short = random.integers(8, 14), random.integers(5, 8)
        crop = np.zeros((2 * long + 1,) * 2 + (3,), np.uint8)
        colour = random.integers(120, 200, 3).tolist()
        crops.append(
            cv2.ellipse(
                crop, (long, long), (long, short), random.uniform(0, 180), 0, 360, colour, -1
            )
        )
    return crops


def tight(crop):
    rows, columns = np.nonzero(crop.max(axis=2) > 30)
    return crop[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]


class Composed:
    """Each crop crosses once, either way, over fixed debris, in noise and drifting light."""

    def __init__(self, crops, frames, size=(320, 240), speeds=(4, 9), seed=0):
        random = np.random.default_rng(seed)
        self.crops, self.count, (self.width, self.height) = list(map(tight, crops)), frames, size
        self.scene = np.full((self.height, self.width, 3), 30, np.uint8)
        for place in random.integers(0, size, (25, 2)).tolist():
            cv2.circle(self.scene, place, int(random.integers(1, 5)), (130, 120, 100), -1)
        self.noise = random.normal(0, 4, (self.height + 64, self.width + 64, 3)).astype(np.int16)
        self.places = {frame: [] for frame in range(frames)}
        for number, crop in enumerate(self.crops):
            height, width = crop.shape[:2]
            crossing = int((self.width + width) / random.uniform(*speeds))
            start = random.integers(-crossing // 2, frames - crossing // 2)
            xs = np.linspace(-width, self.width, crossing)[:: random.choice([1, 1, -1])]
            ys = np.linspace(*random.uniform(8, self.height - height - 8, 2), crossing)
            ys += 4 * np.sin(np.arange(crossing) / 6 + number)
            for frame, x, y in zip(range(start, start + crossing), xs, ys, strict=True):
                self.places.get(frame, []).append((number, round(x), round(y)))

    def frames(self):
        for frame, places in self.places.items():
            canvas = self.scene.copy()
            for number, x, y in places:
                left, top, right, bottom = self._box(number, x, y)
                part = self.crops[number][top - y : bottom - y, left - x : right - x]
                # In a dark field, the light that things scatter adds up.
                canvas[top:bottom, left:right] += np.minimum(
                    part, 255 - canvas[top:bottom, left:right]
                )
            y, x = np.random.default_rng(frame).integers(0, 64, 2)
            light, noise = (
                1 + 0.15 * np.sin(frame / 50),
                self.noise[y:, x:][: self.height, : self.width],
            )
            yield cv2.addWeighted(canvas, light, noise, 1, 0, dtype=cv2.CV_8U)

    @property
    def truth(self):
        rows = [
            (f, n, *self._box(n, x, y)) for f, places in self.places.items() for n, x, y in places
        ]
        table = pd.DataFrame(rows, columns=["frame", "object", *BOX])
        return table[table["right"] - table["left"] > 2]

    def _box(self, number, x, y):
        height, width = self.crops[number].shape[:2]
        return np.clip([x, y, x + width, y + height], 0, [self.width, self.height] * 2).tolist()


def write_video(path, frames, times=None, codec="mpeg4", rotation=0, audio=False, fps=25):
    """`times` are in milliseconds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        sound = container.add_stream("aac", 8000) if audio else None
        track = container.add_stream(
            codec, fps, options={"qmin": "2", "qmax": "2"} if codec != "h264" else {}
        )
        track.cctx.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if times is not None:
            track.time_base = track.cctx.time_base = Fraction(1, 1000)
        if rotation:
            track.set_display_rotation(rotation)
        for number, pixels in enumerate(frames):
            if not number:
                track.cctx.height, track.cctx.width = pixels.shape[:2]
            picture = av.VideoFrame.from_ndarray(pixels, "rgb24")
            if times is not None:
                picture.pts, picture.time_base = int(times[number]), Fraction(1, 1000)
            container.mux(track.encode(picture))
        container.mux(track.encode())
        if sound:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
            silence.sample_rate = 8000
            container.mux([*sound.encode(silence), *sound.encode()])
    return path


def read_mot(path):
    table = pd.read_csv(path, header=None, usecols=range(6), names=["frame", "object", *BOX])
    table[["frame", "left", "top"]] -= 1
    return table.assign(right=table["left"] + table["right"], bottom=table["top"] + table["bottom"])


def idf1(truth, found):
    """By motmetrics, at the usual overlap of 0.5."""
    scores = motmetrics.MOTAccumulator(auto_id=True)
    true, ours = (dict(list(table.groupby("frame"))) for table in (truth, found))
    for frame in sorted({*true, *ours}):
        first, second = true.get(frame, truth[:0]), ours.get(frame, found[:0])
        distances = 1 - overlaps(first[BOX].to_numpy(float), second[BOX].to_numpy(float))
        scores.update(
            first["object"], second["object"], np.where(distances > 0.5, np.nan, distances)
        )
    return motmetrics.metrics.create().compute(scores, metrics=["idf1"])["idf1"].iloc[0]


def tracked(boxes, shape, **options):
    """Run the tracker alone over a table of `frame`, a box and perhaps `score`."""
    from seston.detection.boxes import Detections
    from seston.detection.film_writer import bridged
    from seston.detection.tracker import Tracker
    from seston.sources.footage.base import Frame

    tracker, tracks, blank = Tracker(0.5, boxes_merge=False), [], np.zeros((*shape, 3), np.uint8)
    for number in range(int(boxes["frame"].max()) + 1):
        own = boxes[boxes["frame"] == number]
        scores = np.reshape(own.get("score", [1] * len(own)), (-1, 1)).astype(np.float32)
        found = Detections(own[BOX].to_numpy(np.float32).clip(0, shape[::-1] * 2), scores)
        shift = options["shifts"][number] if "shifts" in options else None
        tracks += tracker.step(Frame(number, number / 25, lambda: blank), found, shift)
    rows = [
        (row[0], number, *row[1:5])
        for number, track in enumerate(tracks + tracker.finish())
        for row in bridged(np.array(track.sightings))
    ]
    return pd.DataFrame(rows, columns=["frame", "object", *BOX])
