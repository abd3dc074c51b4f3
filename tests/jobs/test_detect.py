import json
import shutil

import av
import cv2
import numpy as np
import pandas as pd
import pytest
from films import Composed, blobs, idf1, read_mot, write_video
from PIL import Image

import seston
from seston import SestonError
from seston.datasets.boxes import read_boxed
from seston.datasets.specimens import draw_sample
from seston.runs.decisions import Decision, record
from seston.sources.pictures import read_picture
from seston.training.gpu_engine import on_device


@pytest.fixture(scope="module")
def composed():
    return Composed(blobs(np.random.default_rng(0), 20), frames=300)


@pytest.fixture(scope="module")
def film(composed, tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("films") / "flow.mp4", composed.frames())


@pytest.fixture(scope="module")
def first_run(film, tmp_path_factory):
    return seston.detect(film, tmp_path_factory.mktemp("runs") / "run").path


@pytest.fixture
def moved(first_run, tmp_path):
    return shutil.copytree(first_run, tmp_path / "run")


def sheet(**columns):
    return pd.DataFrame([{"sample": "*"} | columns])


def passing(frames, lanes, fps=25):
    """Each lane is a blob's first frame and its height. It crosses in 40 frames."""
    for number in range(frames):
        canvas = np.full((120, 200, 3), 200, np.uint8)
        for start, y in lanes:
            cv2.circle(canvas, (5 * (number - start), y), 6, (40, 40, 40), -1)
        yield canvas


def test_motion_counts_each_animal_once_through_noise_debris_and_crossings(
    moved, composed, tmp_path
):
    counts = seston.count(moved)
    assert counts[["label", "count", "method"]].to_numpy().tolist() == [
        ["moving object", 20, "tracks"]
    ]
    assert (
        "--setup" in counts["note"][0] and "never detected" in (moved / "report.html").read_text()
    )
    assert (
        idf1(composed.truth, read_mot(seston.export(moved, "mot", tmp_path / "a.txt").path)) > 0.9
    )


def test_the_objects_table_has_each_tracks_path_and_speed(tmp_path):
    (row,) = (
        seston.detect(write_video(tmp_path / "a.mp4", passing(60, [(10, 60)])), tmp_path / "run")
        .table()
        .itertuples()
    )
    assert row.speed_px_per_s == pytest.approx(125, rel=0.05) and row.start_s == pytest.approx(
        0.4, abs=0.05
    )
    assert {point.split()[1] for point in row.path.split(";")} <= {"60", "61"}


def test_a_flow_cell_loses_only_the_water_that_passed_unseen(tmp_path):
    """One frame in five is dropped, which loses nothing, and then ten seconds, which does."""
    kept = [number for number in range(200) if number % 5 != 4]
    frames = list(passing(200, [(10, 30), (50, 60), (120, 90)]))
    times = [40 * number + 10_000 * (number >= 100) for number in kept]
    film = write_video(tmp_path / "a.mp4", [frames[number] for number in kept], times)
    run = seston.detect(film, tmp_path / "run", samples=sheet(flow_ml_per_min=6)).path
    assert "imaged_fraction" in seston.count(run)["note"][0]
    row = seston.count(run, samples=sheet(imaged_fraction="50%")).iloc[0]
    assert row["volume_ml"] == pytest.approx((8 + 1.6) * 6 / 60 / 2, rel=0.02)
    assert row["objects_per_l"] == pytest.approx(3000 / row["volume_ml"])


def test_a_transect_and_a_fixed_camera_count_the_same_film_differently(tmp_path):
    film = write_video(tmp_path / "a.mp4", passing(200, [(0, 90), (60, 30), (70, 90), (150, 90)]))
    run = seston.detect(film, tmp_path / "run", setup="Fixed").path
    row = seston.count(run).iloc[0]
    assert (row["count"], row["method"], row["tracks"]) == (2, "MaxN", 4)
    assert row["max_n_time_s"] == pytest.approx(2.8, abs=0.1)
    assert row["mean_per_frame"] == pytest.approx(4 * 41 / 200, rel=0.05)
    points = "".join(f'<trkpt lat="{-18 + step / 111_195}" lon="147"/>' for step in range(101))
    (tmp_path / "dive.gpx").write_text(f'<gpx xmlns="x"><trk><trkseg>{points}</trkseg></trk></gpx>')
    (tmp_path / "s.csv").write_text(
        "sample,start,end,frame_top,swath_m,gps_track\na.mp4,0:02,7.9,0.5,2,dive.gpx\n"
    )
    row = seston.count(run, samples=tmp_path / "s.csv", setup="transect").iloc[0]
    assert (row["count"], row["objects_per_ha"]) == (2, pytest.approx(100, rel=1e-3))


@pytest.mark.parametrize("scene", ["textured", "specks"])
def test_a_moving_camera_is_refused_and_other_films_go_on(tmp_path, random, scene):
    world = cv2.resize(random.integers(0, 255, (20, 80, 3), np.uint8), (800, 200))
    starts = range(0, 120, 2)
    if scene == "specks":
        world[:], starts = 200, [0] * 170 + list(range(0, 200, 5))
        for place in random.integers(0, (800, 200), (150, 2)).tolist():
            cv2.circle(world, place, 2, (60, 60, 60), -1)
    write_video(tmp_path / "in/pan.mp4", [world[:, x : x + 300].copy() for x in starts])
    write_video(tmp_path / "in/still.mp4", passing(50, [(5, 60)]))
    (tmp_path / "in/torn.mp4").write_bytes(b"not a film")
    result = seston.detect(tmp_path / "in", tmp_path / "run")
    assert (
        result.objects == 1
        and "camera moves" in result.unreadable[0]
        and "not a video" in result.unreadable[1]
    )
    assert seston.count(result.path)["status"].tolist() == ["failed", "ok", "failed"]


def test_stills_are_tracked_only_as_a_sequence(tmp_path):
    (tmp_path / "in").mkdir()
    for number, pixels in enumerate(list(passing(40, [(0, 60)]))[5:35:3]):
        Image.fromarray(pixels).save(tmp_path / f"in/{number}.png")
    assert seston.detect(tmp_path / "in", tmp_path / "run").objects == 10
    assert seston.detect(tmp_path / "in", tmp_path / "run", sequence=True).objects == 1


def test_a_classifier_labels_tracks_now_or_later(tmp_path, model, random):
    draw_sample(tmp_path / "crop", {"centric diatom": 1}, random)
    crop = read_picture(tmp_path / "crop/0001.jpg")
    wide = cv2.copyMakeBorder(
        crop, 30, 30, 600, 600, cv2.BORDER_CONSTANT, value=crop[0, 0].tolist()
    )
    film = write_video(
        tmp_path / "a.mp4", [wide[:160, x : x + 400].copy() for x in range(100, 800, 10)]
    )
    now = seston.detect(film, tmp_path / "now", classifier=model).table()
    later = seston.classify(seston.detect(film, tmp_path / "first").path, model, tmp_path / "later")
    shutil.rmtree(tmp_path / "first")
    assert now["best_guess"].tolist() == ["centric diatom"]
    pd.testing.assert_frame_equal(now, later.table())


def test_repeating_adds_new_films_and_keeps_reviewed_crops(moved, film, tmp_path):
    first = seston.detect(film, moved)
    assert first.new_objects == 0
    row = first.table().iloc[0]
    record(moved, [Decision(row["sample"], row["object"], row["picture_hash"], "egg")], "test")
    assert seston.count(moved).set_index("label")["count"]["egg"] == 1
    with pytest.raises(SestonError, match="would both be the sample 'flow'"):
        seston.detect(write_video(tmp_path / "flow.mp4", passing(50, [(5, 60)])), moved)
    assert seston.detect(tmp_path / "flow.mp4", moved, overwrite=True).objects == 1
    assert len(list(moved.glob("films/reviewed/*.zip"))) == 1


def test_coco_and_the_annotated_video(moved, composed, tmp_path):
    content = json.loads(seston.export(moved, "coco", tmp_path / "a.json").path.read_text())
    assert (
        len(content["images"]) == 300 and len({a["track_id"] for a in content["annotations"]}) == 20
    )
    assert seston.export(moved, "coco", tmp_path / "a.json", overwrite=True).objects == 20
    with av.open(str(seston.export(moved, "video", tmp_path / "v").path / "flow.mp4")) as video:
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    change = cv2.absdiff(frames[150], list(composed.frames())[150]).max(axis=2)
    left, top, right, _ = composed.truth.query("frame == 150").iloc[0, 2:]
    assert len(frames) == 300 and np.median(change) < 10
    assert change[top - 2 : top + 2, left:right].max(axis=0).min() > 40


@pytest.fixture(scope="module")
def boxed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("boxed")
    scenes = Composed(blobs(np.random.default_rng(1), 90), frames=400, size=(160, 128), seed=1)
    truth = scenes.truth
    for number, pixels in list(enumerate(scenes.frames()))[::10]:
        Image.fromarray(pixels).save(folder / f"{number}.png")
        boxes = truth[truth["frame"] == number][["left", "top", "right", "bottom"]].to_numpy() / (
            [160, 128] * 2
        )
        lines = [f"0 {(a + c) / 2} {(b + d) / 2} {c - a} {d - b}\n" for a, b, c, d in boxes]
        (folder / f"{number}.txt").write_text("".join(lines))
    (folder / "classes.txt").write_text("blob\n")
    return folder


TINY = {
    "backbone": "test_resnet",
    "weights": "random",
    "input_size": 160,
    "crop_size": 96,
    "frozen": 0,
    "pretrained_rate": 1,
}


@pytest.fixture(scope="module")
def detector(boxed, tmp_path_factory):
    return seston.train(
        boxed, tmp_path_factory.mktemp("models") / "blobs", steps=150, settings=TINY
    )


def test_a_detector_learns_and_is_scored_only_on_what_it_has_not_seen(detector, boxed, tmp_path):
    result = seston.evaluate(boxed, detector.path, tmp_path / "scores")
    metrics = json.loads((tmp_path / "scores/metrics.json").read_text())
    assert metrics["map50"] == pytest.approx(detector.scores.map50) and metrics["map50"] > 0.6
    assert result.scores.images == detector.scores.images < len(read_boxed(boxed)) / 3


def test_the_pytorch_engine_finds_the_same_boxes(detector, boxed):
    files = read_boxed(boxed).files[:5]
    ours, theirs = on_device(detector.path, "cpu")(files), seston.load(detector.path)(files)
    assert len(ours)
    pd.testing.assert_frame_equal(ours, theirs, atol=0.01)


def test_a_detector_tracks_a_film_and_tiles_a_mosaic(detector, tmp_path):
    scenes = Composed(
        blobs(np.random.default_rng(2), 4), frames=120, size=(160, 128), speeds=(3, 4), seed=4
    )
    frames = list(scenes.frames())
    result = seston.detect(
        write_video(tmp_path / "a.mp4", frames), tmp_path / "run", model=detector.path
    )
    assert result.table()["label"].tolist() == ["blob"] * 4
    loaded, frame = seston.load(detector.path), frames[int(scenes.truth["frame"].median())]
    alone = len(loaded.detect(frame))
    assert alone and len(loaded.detect(np.tile(frame, (2, 9, 1)))) == pytest.approx(
        18 * alone, rel=0.25
    )


def test_the_wrong_kind_of_model_is_named(detector, model, film, cruise, boxed, tmp_path):
    with pytest.raises(SestonError, match="--classifier"):
        seston.detect(film, tmp_path / "run", model=model.folder)
    with pytest.raises(SestonError, match="is a detector"):
        seston.classify(cruise, detector.path)
    with pytest.raises(SestonError, match="trains a detector"):
        seston.train(boxed, tmp_path / "m", method="mdfa")


def test_detectors_are_compared_in_one_table(boxed, tmp_path):
    (tmp_path / "s.toml").write_text("seeds = [0]\n[[variant]]\nname = 'tiny'\n")
    table = seston.compare(
        tmp_path / "s.toml", tmp_path / "out", data=boxed, steps=2, settings=TINY
    ).table
    assert table[["map50", "gflops", "latency_ms"]].notna().all(axis=None)
    assert "mAP50" in (tmp_path / "out/report.html").read_text()
