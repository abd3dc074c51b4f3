import json
import shutil

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn import metrics

import seston
from seston.datasets.specimens import draw_labelled_set


@pytest.fixture(scope="module")
def blurred(labelled, tmp_path_factory):
    """Uneven classes, and hard enough that the model makes mistakes."""
    folder = tmp_path_factory.mktemp("blurred")
    for number, kind in enumerate(sorted(labelled.iterdir())):
        (folder / kind.name).mkdir()
        for path in sorted(kind.iterdir())[3 * number :]:
            cv2.imwrite(
                str(folder / kind.name / path.name), cv2.blur(cv2.imread(str(path)), (9, 9))
            )
    return folder


@pytest.fixture(scope="module")
def evaluated(blurred, model, tmp_path_factory):
    return seston.evaluate(blurred, model, tmp_path_factory.mktemp("scores"))


def test_scores_agree_with_scikit_learn_on_classifys_table(evaluated, blurred, model):
    table = seston.classify(blurred, model).table()
    true, guess = table["sample"].str.split("/").str[-1].tolist(), table["best_guess"].tolist()
    odds = model.probabilities(
        [blurred.parent / s / o for s, o in table[["sample", "object"]].to_numpy()]
    )
    bins = pd.cut(table["score"], np.linspace(0, 1, 16))
    gaps = (np.equal(true, guess) - table["score"]).groupby(bins, observed=True).sum()
    expected = {
        "accuracy": metrics.accuracy_score(true, guess),
        "mean_class_recall": metrics.recall_score(true, guess, average="macro"),
        "mcc": metrics.matthews_corrcoef(true, guess),
        "kappa": metrics.cohen_kappa_score(true, guess),
        "roc_auc": metrics.roc_auc_score(true, odds, multi_class="ovr"),
        "top_3": metrics.top_k_accuracy_score(true, odds, k=3),
        "calibration_error": gaps.abs().sum() / len(table),
    }
    for average in ("macro", "weighted"):
        for name in ("precision", "recall", "f1"):
            score = getattr(metrics, f"{name}_score")
            expected[f"{average}_{name}"] = score(true, guess, average=average, zero_division=0)
    written = json.loads((evaluated.path / "metrics.json").read_text())
    assert 0.2 < expected["accuracy"] < 0.97
    assert {name: written[name] for name in expected} == pytest.approx(expected, abs=1e-5)
    low, high = written["intervals"]["accuracy"]
    assert low < written["accuracy"] < high
    confusion = pd.read_csv(evaluated.path / "confusion.csv", index_col=0)
    assert np.array_equal(confusion, metrics.confusion_matrix(true, guess))
    is_small = table[["width_px", "height_px"]].max(axis=1) < 100
    assert pd.read_csv(evaluated.path / "by_size.csv")["images"][0] == is_small.sum()


def test_turned_training_images_are_recognised_and_left_out(model, labelled, tmp_path):
    draw_labelled_set(tmp_path / "demo", per_kind=200, random=np.random.default_rng(0))
    data = shutil.copytree(labelled, tmp_path / "data")
    for path in tmp_path.glob("demo/copepod/00[01]?.jpg"):
        Image.open(path).transpose(Image.Transpose.TRANSVERSE).save(
            data / f"copepod/{path.stem}.png"
        )
    result = seston.evaluate(data, model)
    assert 180 <= result.scores.images < 190 and "trained on" in " ".join(result.notes)


@pytest.mark.browser
def test_a_click_in_the_matrix_shows_the_confused_images(evaluated):
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not on PATH.")
    mistakes = evaluated.predictions.query("label != best_guess").groupby(["label", "best_guess"])
    (label, guess), confused = next(iter(mistakes))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(offline=True)
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("requestfailed", lambda request: faults.append(request.url))
        page.goto((evaluated.path / "report.html").as_uri())
        page.get_by_title(f"{len(confused)} {label} taken for {guess}").click()
        shown = page.locator("dialog[open] img").evaluate_all("images => images.map(i => i.alt)")
    assert len(shown) == min(12, len(confused)) and set(shown) <= set(confused["path"])
    assert faults == []
