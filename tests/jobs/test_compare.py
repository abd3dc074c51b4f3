import pandas as pd
import pytest

import seston
from seston import SestonError
from seston.jobs import compare as compare_job

STUDY = """
data = "{data}"
weights = "random"
steps = 60
{repeats}
[settings]
backbone = "test_efficientnet"
input_size = 32
batch_size = 32
frozen = 0
learning_rate = 0.01

[[variant]]
name = "trained"

[[variant]]
name = "=1_step & <b>"
steps = 1
"""
OUTSIDE = '[[variant]]\nname = "{0}"\npredictions = "{0}.csv"\n'


@pytest.fixture
def study(labelled, tmp_path, monkeypatch):
    monkeypatch.setattr(compare_job, "_TIMED_IMAGES", 64)

    def write(repeats, more=""):
        text = STUDY.format(data=labelled.as_posix(), repeats=repeats) + more
        (tmp_path / "study.toml").write_text(text)
        return tmp_path / "study.toml"

    return write


def write_predictions(path, labelled, guess):
    images = sorted(labelled.glob("*/*"))
    pd.DataFrame({"File": images, "Prediction": map(guess, images)}).to_csv(
        path, index=False, sep=";"
    )


def test_a_study_resumes_reuses_and_tells_variants_apart(study, labelled, tmp_path, monkeypatch):
    trained = []

    def train_until_cut(data, model, **options):
        trained.append(model.parent.name[:2] + model.name)
        if len(trained) == 3:
            raise KeyboardInterrupt
        return seston.train(data, model, **options)

    monkeypatch.setattr(compare_job, "train", train_until_cut)
    with pytest.raises(KeyboardInterrupt):
        seston.compare(study("seeds = [0, 1]"), tmp_path / "out")
    write_predictions(tmp_path / "oracle.csv", labelled, lambda image: image.parent.name.upper())
    result = seston.compare(study("seeds = [0, 1]", OUTSIDE.format("oracle")), tmp_path / "out")
    assert trained == ["trseed0", "=1seed0", "trseed1", "trseed1", "=1seed1"]

    table = result.table.set_index("variant")
    assert table["verdict"].tolist() == ["baseline", "worse", "cannot tell"]
    own = result.comparison.runs.query("variant == 'trained'")["accuracy"]
    assert table.loc["trained", ["accuracy", "accuracy_sd"]].tolist() == [own.mean(), own.std()]
    assert table.loc["oracle", "accuracy"] == 1
    assert table.loc["trained", "million_parameters"] == pytest.approx(0.1, abs=0.02)
    assert table.loc["trained", ["gflops", "images_per_second"]].min() > 0
    texts = {
        kind: (result.path / f"comparison.{kind}").read_text() for kind in ("csv", "md", "tex")
    }
    assert "'=1_step" in texts["csv"] and r"=1\_step \& \<b\>" in texts["md"]
    assert r"=1\_step \& \textless{}b" in texts["tex"] and r"$\pm$" in texts["tex"]
    assert 'href="runs/trained/seed1/report.html"' in (result.path / "report.html").read_text()

    with pytest.raises(SestonError, match="other settings or data"):
        seston.compare(study("seeds = [0, 1]"), tmp_path / "out", steps=2)


def test_folds_test_every_image_once_and_keep_groups_whole(study, tmp_path):
    path = study("folds = 3\ngroup_by = '(\\d)\\.jpg'")
    path.write_text(path.read_text().rpartition("[[variant]]")[0])
    seston.compare(path, tmp_path / "out", steps=1)
    splits = [pd.read_csv(file) for file in tmp_path.glob("out/runs/trained/*/split.csv")]
    tested = pd.concat(splits).query("split == 'test'")["path"]
    assert len(splits) == 3 and len(tested) == tested.nunique() == 180
    assert all(split.groupby("group")["split"].nunique().max() == 1 for split in splits)


def test_outside_predictions_alone_can_be_compared_if_they_cover_the_same_images(
    labelled, tmp_path
):
    write_predictions(tmp_path / "a.csv", labelled, lambda image: "copepod")
    write_predictions(tmp_path / "b.csv", labelled, lambda image: image.parent.name)
    (tmp_path / "s.toml").write_text(OUTSIDE.format("a") + OUTSIDE.format("b"))
    table = seston.compare(tmp_path / "s.toml", tmp_path / "out", data=labelled).table
    assert table[["accuracy", "verdict"]].to_numpy().tolist() == [
        [1 / 6, "baseline"],
        [1, "better"],
    ]
    (tmp_path / "a.csv").write_text("path,prediction\ncopepod/0001.jpg,copepod\n")
    with pytest.raises(SestonError, match="has no prediction for"):
        seston.compare(tmp_path / "s.toml", tmp_path / "out", data=labelled)
    (tmp_path / "a.csv").write_text("path,prediction\n0001.jpg,copepod\n")
    with pytest.raises(SestonError, match=r"row 2: 0001\.jpg could be"):
        seston.compare(tmp_path / "s.toml", tmp_path / "out", data=labelled)


def test_a_slip_in_the_last_variant_stops_the_study_before_it_starts(study, tmp_path):
    with pytest.raises(SestonError, match=r"variant 'x': .* Did you mean 'mdfa'"):
        seston.compare(study("", '[[variant]]\nname = "x"\nmethod = "mfda"'), tmp_path / "out")
    assert not (tmp_path / "out").exists()
