"""Time `detect` beside bare decoding and size n in plain PyTorch: video.py FILM DETECTOR"""

import tempfile
import time
from itertools import islice
from pathlib import Path

import av
import torch
import typer
from commands import measure

from seston.training.recipe import load_recipe


def repeated(film: Path, times: int, path: Path) -> int:
    """The same compressed frames again and again. Return how many there are."""
    frames = 0
    with av.open(str(path), "w") as target:
        track = None
        for _ in range(times):
            with av.open(str(film)) as source:
                video = source.streams.video[0]
                track = track or target.add_stream_from_template(video)
                offset = round(frames / video.average_rate / video.time_base)
                for packet in (packet for packet in source.demux(video) if packet.size):
                    packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                    packet.stream = track
                    target.mux(packet)
                    frames += 1
    return frames


def decoding_rate(film: Path, to_rgb: bool) -> float:
    with av.open(str(film)) as source:
        source.streams.video[0].cctx.thread_type = "AUTO"
        started, frames = time.perf_counter(), source.decode(video=0)
        count = sum(1 for f in frames if not to_rgb or f.to_ndarray(format="rgb24").size)
    return count / (time.perf_counter() - started)


@torch.inference_mode()
def plain_rate(film: Path, frames: int = 40) -> float:
    network = load_recipe("detector", "paper").build(list("abcdef"), {}).deployed()
    network(torch.zeros(1, 480, 640, 3, dtype=torch.uint8))
    with av.open(str(film)) as source:
        started = time.perf_counter()
        for frame in islice(source.decode(video=0), frames):
            network(torch.from_numpy(frame.to_ndarray(format="rgb24", width=640, height=480))[None])
    return frames / (time.perf_counter() - started)


def main(film: Path, detector: Path, times: int = 2) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        films = {Path(scratch, f"{n}.mp4"): n for n in (times, 10 * times)}
        lengths = {path: repeated(film, n, path) for path, n in films.items()}
        short, long = films
        bare, rgb, plain = decoding_rate(long, False), decoding_rate(long, True), plain_rate(film)
        print(f"decoding: {bare:,.0f} frames/s, {rgb:,.0f} to RGB; size n in PyTorch: {plain:.1f}")
        for path, options, baseline in [
            (short, [], bare),
            (long, [], bare),
            (short, ["-m", detector], plain),
        ]:
            cost = measure(
                "detect", path, *options, "-o", Path(scratch, f"{path.stem}{len(options)}")
            )
            rate = lengths[path] / cost.seconds
            print(
                f"{'detector' if options else 'motion'}, {lengths[path]:,} frames: "
                f"{rate:,.0f} frames/s, {rate / baseline:.2f}× baseline, peak {cost.peak_mb:.0f} MB"
            )


if __name__ == "__main__":
    typer.run(main)
