import socket
import threading
import time

import numpy as np
import pytest
from films import write_video
from helpers import cut_off
from PIL import Image

import seston
from seston import SestonError
from seston.sources.footage import find_footage, live
from seston.sources.footage.video import frame_at


def shades(count, shape=(48, 64, 3)):
    return [np.full(shape, 5 * number % 250, np.uint8) for number in range(count)]


def only(path, **options):
    (footage,) = find_footage([path], options.get("sequence", False), options.get("fps"))
    return footage


def test_each_frame_keeps_its_own_time_and_sound_is_ignored(tmp_path):
    film = write_video(tmp_path / "a.mp4", shades(4), times=[0, 40, 500, 530], audio=True)
    footage = only(film)
    assert [frame.time for frame in footage.frames()] == pytest.approx(
        [0, 0.04, 0.5, 0.53], abs=1e-3
    )
    assert footage.lost == []


def test_a_rotation_tag_is_honoured(tmp_path):
    picture = np.zeros((48, 64, 3), np.uint8)
    picture[:16, 48:] = 255
    frame = next(only(write_video(tmp_path / "a.mp4", [picture] * 2, rotation=90)).frames())
    assert np.abs(frame.pixels().astype(int) - np.rot90(picture)).mean() < 3
    assert frame.grey.shape == (64, 48) and frame.grey[4, 4] > 200


def test_gopro_chapters_share_a_timeline_and_their_copies_are_ignored(tmp_path):
    for name in ("GH020007.MP4", "GH010007.MP4", "GH010008.MP4", "GOPR0009.MP4", "GP010009.MP4"):
        write_video(tmp_path / "dive" / name, shades(5))
    for name in ("GL010007.LRV", "GH010007.THM"):
        (tmp_path / "dive" / name).write_bytes(b"a copy")
    found = find_footage([tmp_path / "dive"], False, None)
    assert [(f.name, len(f.files)) for f in found] == [
        ("dive/GH010007", 2),
        ("dive/GH010008", 1),
        ("dive/GOPR0009", 2),
    ]
    frames = list(found[0].frames())
    assert [f.number for f in frames] == list(range(10))
    assert [f.time for f in frames] == pytest.approx(np.arange(10) / 25)


def test_frames_that_cannot_be_decoded_are_reported(tmp_path, random):
    noise = list(random.integers(0, 255, (40, 48, 64, 3), np.uint8))
    film = write_video(tmp_path / "a.avi", noise, codec="mjpeg")
    content = bytearray(film.read_bytes())
    start = content.index(b"\xff\xd8\xff", len(content) // 2)
    film.write_bytes(content[:start] + bytes(700) + content[start + 700 :])
    footage = only(film)
    assert len(list(footage.frames())) == 39 and footage.lost == [
        "a.avi has frames that could not be decoded: 1"
    ]
    cut_off(film)
    decoded = len(list(footage.frames()))
    assert decoded < 32 and footage.lost == [
        f"a.avi has frames that could not be decoded: {40 - decoded}"
    ]


def test_a_playlist_under_a_videos_name_is_not_followed(tmp_path):
    write_video(tmp_path / "other.mp4", shades(5))
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(SestonError, match="not a video"):
        list(only(tmp_path / "list.mp4").frames())


def test_stills_come_in_natural_order_with_the_cameras_clock(tmp_path):
    for number, second in [(10, 30), (2, 10), (1, 0)]:
        tags = Image.Exif()
        tags.get_ifd(0x8769)[0x9003] = f"2024:05:06 07:08:{second:02d}"
        Image.new("RGB", (8, 8)).save(tmp_path / f"{number}.jpg", exif=tags)
    frames = list(only(tmp_path, sequence=True).frames())
    assert [(f.file, f.time) for f in frames] == [("1.jpg", 0), ("2.jpg", 10), ("10.jpg", 30)]
    assert [f.time for f in only(tmp_path, sequence=True, fps=2).frames()] == [0, 0.5, 1]


@pytest.fixture
def stream(tmp_path):
    """The address of a server on this machine, which sends 200 frames as fast as it can."""
    content = write_video(tmp_path / "a.ts", shades(200), codec="mpeg2video").read_bytes()
    with socket.create_server(("127.0.0.1", 0)) as server:

        def send():
            with server.accept()[0] as connection:
                connection.sendall(content)

        threading.Thread(target=send, daemon=True).start()
        yield f"tcp://user:secret@127.0.0.1:{server.getsockname()[1]}"


def test_a_slow_reader_drops_frames_and_counts_them(stream):
    footage, numbers = next(live.Feed(stream, None).samples()), []
    for frame in footage.frames():
        numbers.append(frame.number)
        time.sleep(0.05)
    assert len(numbers) < 100 and len(numbers) + footage.dropped == numbers[-1] + 1


def test_a_live_source_is_saved_in_parts_that_outlive_overwrite(stream, tmp_path, monkeypatch):
    monkeypatch.setattr(live, "SECONDS_PER_SAMPLE", 2)
    monkeypatch.setattr(live, "_WAITING_FRAMES", 1000)
    run = tmp_path / "run"
    assert seston.detect(stream, run, seconds=5).samples == 3
    assert not any(b"secret" in file.read_bytes() for file in run.rglob("*") if file.is_file())
    assert seston.count(run)["time"].notna().all()
    assert (
        seston.detect(write_video(tmp_path / "b.mp4", shades(5)), run, overwrite=True).samples == 4
    )


def test_a_frame_is_found_by_its_time_across_chapters(tmp_path):
    files = [tmp_path / "a.mp4", tmp_path / "b.mp4"]
    for file, start in zip(files, (0, 100), strict=True):
        write_video(file, (np.full((32, 32, 3), start + 5 * n, np.uint8) for n in range(20)))
    for number in (0, 13, 19, 20, 39):
        assert frame_at(files, number / 25).mean() == pytest.approx(5 * number, abs=2.4)
    with pytest.raises(SestonError, match="cannot be decoded"):
        frame_at(files, 9)
