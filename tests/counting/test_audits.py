import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from simulated import Scores, Simulated

import seston
from seston import SestonError
from seston.counting.precision import more_checks
from seston.counting.tally import Tally
from seston.runs.audits import record_training, stored_audits
from seston.runs.run import Run

CLASSES = ["a", "b", "c", "rare"]
USUAL = [0.25] * 4


def scores(random, counts=(300, 200, 90, 10), skill=2.5, **more):
    """Calibrated for equal shares."""
    truth = random.permutation(np.repeat(np.arange(4), counts))
    signals = skill * np.eye(4)[truth] + random.normal(size=(len(truth), 4))
    return Scores.of(truth, softmax(skill * signals, axis=1), **more)


def blind_to_the_rare(random, rare=30):
    truth = random.permutation(np.repeat(np.arange(4), [300, 200, 100 - rare, rare]))
    return Scores.of(truth, np.eye(4)[np.where(truth == 3, 0, truth)])


@pytest.fixture
def simulate(tmp_path_factory):
    def make(*samples):
        run = Simulated(tmp_path_factory.mktemp("run"), CLASSES, USUAL)
        return run.add((f"s{number}", sample) for number, sample in enumerate(samples))

    return make


def audited(run, n, seed=0, **options):
    seston.audit(run.folder, n, seed=seed, **options)
    run.label(run.queue)
    return run


def unbiased(run):
    return Tally.of(Run(run.folder)).evidence.estimate[:, 0, :4]


def width(counts):
    return (counts["high"] - counts["low"]).sum()


def test_adjusting_beats_predictions_when_the_mix_has_shifted(simulate, random):
    run = simulate(scores(random, (3000, 900, 100, 0), skill=1.5))
    counts = run.counts()
    errors = counts[["count", "predicted"]].sub(run.true_counts(counts.index), axis=0).abs().sum()
    assert errors["count"] < 0.25 * errors["predicted"]
    assert counts["count"].sum() == pytest.approx(4000)
    assert set(counts["method"]) == {"adjusted; interval leaves out the model's errors"}
    assert counts["low"].isna().all()


def test_doubtful_objects_are_shared_out_and_unfamiliar_ones_are_not(simulate, random):
    reasons = np.repeat([0, 1, 2], [500, 60, 40])
    counts = simulate(scores(random, reasons=reasons)).counts()
    assert counts.loc["unclassified", ["predicted", "count"]].tolist() == [100, 40]
    assert counts["count"][CLASSES].sum() == pytest.approx(560)


def test_concentrations_have_exact_poisson_limits(simulate):
    truth = np.zeros(10, int)
    counts = simulate(Scores.of(truth, np.eye(4)[truth], weights=4.0)).counts()
    limits = counts.loc[["a", "b"], ["objects_per_l_low", "objects_per_l_high"]].to_numpy()
    assert limits.ravel() == pytest.approx(4 * np.array([4.795, 18.39, 0, 3.689]), abs=0.01)


def test_a_draw_stores_probabilities_that_favour_doubt(simulate, random):
    sample = scores(random)
    drawn = seston.audit((run := simulate(sample)).folder, 200, seed=1)
    assert list(drawn) == ["sample", "object", "label"] and drawn["object"].nunique() == 200
    (audit,) = stored_audits(run.folder)
    sureness = sample.probabilities.max(axis=1)[audit.draws["object"].astype(int)]
    chances = audit.draws["probability"]
    assert 0.2 < chances[sureness > 0.99].mean() < 0.5 * chances[sureness < 0.7].mean()
    assert (1 / chances).sum() == pytest.approx(600, rel=0.1)
    assert audit.samples["objects"].sum() == 600


@pytest.mark.parametrize("habit", ["finishes", "stops", "adds a round", "fixes the rest"])
def test_a_taxon_that_the_model_never_sees_is_covered_without_bias(simulate, random, habit):
    sample, estimates, covered = blind_to_the_rare(random), [], 0
    for seed in range(25):
        seston.audit((run := simulate(sample)).folder, 120, seed=seed)
        run.label(run.queue[:70] + run.queue[-10:] if habit == "stops" else run.queue)
        if habit == "adds a round":
            audited(run, 60, seed)
        if habit == "fixes the rest":
            run.label(("s0", row) for row in np.flatnonzero(sample.truth == 3))
        counts = run.counts()
        assert (counts["low"] <= counts["count"]).all() and (
            counts["count"] <= counts["high"]
        ).all()
        covered += counts["low"]["rare"] <= 30 <= counts["high"]["rare"]
        estimates.append(unbiased(run)[0, 3])
    assert covered >= 23
    assert np.mean(estimates) == pytest.approx(30, abs=7)


def test_finding_no_error_leaves_room_for_three_per_check(simulate, random):
    counts = audited(simulate(blind_to_the_rare(random, rare=0)), 60).counts()
    assert counts.loc["rare", ["count", "low"]].tolist() == [0, 0]
    assert 22 < counts["high"]["rare"] < 38
    assert counts["objects_per_l_high"]["rare"] > counts["high"]["rare"]
    assert set(counts["method"]) == {"audited"} and set(counts["checks"]) == {60}


def test_errors_that_agree_are_carried_over(simulate, random):
    truth = np.repeat([0, 1, 3], 400)
    counts = audited(simulate(Scores.of(truth, np.eye(4)[truth.clip(max=2)])), 100).counts()
    assert counts["count"]["rare"] > 340 and counts["count"].sum() == pytest.approx(1200, abs=0.1)


def test_a_newcomer_in_a_drifting_sample_is_not_spread_to_the_others(simulate, random):
    bloom = blind_to_the_rare(random, rare=100)
    bloom = bloom._replace(reasons=2 * (bloom.truth == 3) * (np.arange(600) % 8 > 0))
    run = audited(simulate(bloom, blind_to_the_rare(random, rare=0)), 400)
    found, elsewhere = run.counts().loc["rare", "count"]
    assert found > 75 and elsewhere == 0


def test_weights_enter_the_draw_and_the_concentration(simulate, random):
    sample = blind_to_the_rare(random, rare=100)
    sample = sample._replace(weights=np.where(np.arange(600) < 300, 16.0, 1))
    run = audited(simulate(sample), 250)
    assert np.mean([int(name) < 300 for _, name, _ in run.queue]) > 0.7
    rare, truth = run.counts().loc["rare"], sample.weights[sample.truth == 3].sum()
    assert rare["objects_per_l_low"] < truth < rare["objects_per_l_high"] < 2 * truth
    assert rare["objects_per_l"] == pytest.approx(truth, rel=0.25)
    assert unbiased(run)[1, 3] == pytest.approx(truth, rel=0.25)


def test_chosen_labels_are_known_and_give_no_interval(simulate, random):
    run = simulate(scores(random))
    run.label(("s0", row) for row in range(300))
    assert run.counts()["low"].isna().all()
    audited(run, 50)
    assert min(int(name) for _, name, _ in run.queue) >= 300
    counts = run.counts()
    assert set(counts["checks"]) == {50} and (counts["low"] >= counts["validated"]).all()
    assert unbiased(run)[0].sum() == pytest.approx(600, abs=0.1)


def test_rounds_never_repeat_an_object_and_end_in_the_exact_count(simulate, random):
    run, widths = simulate(scores(random)), []
    for n in (100, 200, 1000):
        widths.append(width(audited(run, n).counts()))
    assert len(run.queue) == 300 and widths[0] > widths[1] > widths[2] == 0
    assert run.counts()["count"].tolist() == [300, 200, 90, 10, 0]
    with pytest.raises(SestonError, match="none is left"):
        seston.audit(run.folder, 1)


def test_a_gap_ends_what_counts_and_is_listed(simulate, random, capsys):
    seston.audit((run := simulate(scores(random))).folder, 100)
    run.label(run.queue[:40] + run.queue[41:])
    assert set(seston.count(run.folder)["checks"]) == {40}
    assert "the first 40 count" in capsys.readouterr().err
    assert seston.audit(run.folder)["object"].tolist() == [run.queue[40][1]]


def test_a_round_drawn_over_an_unanswered_one_allows_for_it(simulate, random):
    seston.audit((run := simulate(scores(random))).folder, 200)
    counts = audited(run, 200).counts()
    truth = run.true_counts(counts.index)
    assert ((counts["low"] <= truth) & (truth <= counts["high"])).all()


def test_later_and_changed_samples_are_unaudited_and_so_is_their_pool(simulate, random):
    run = audited(simulate(scores(random), scores(random), scores(random)), 300)
    pool = run.counts("week")
    assert set(pool["checks"]) == {300} and width(pool) < width(run.counts())
    run.add([("s3", scores(random)), ("s1", scores(random, (5, 5, 5, 5)))])
    has_interval = run.counts().groupby("sample")["low"].count() > 0
    assert has_interval.to_dict() == {"s0": True, "s1": False, "s2": True, "s3": False}
    pool = run.counts("week")
    assert pool["low"].isna().all() and set(pool["note"]) == {"Samples not audited: 2."}
    run.label(("s1", row) for row in range(20))
    pool = audited(run, 50, sample="S3").counts("week")
    truth = run.true_counts(pool.index)
    assert ((pool["low"] <= truth) & (truth <= pool["high"])).all()


def test_a_favoured_taxon_gets_more_checks_and_a_firmer_floor(simulate, random):
    sample = scores(random, (1500, 400, 70, 30), skill=5)
    plain, favoured = (
        audited(simulate(sample), 100, taxon=taxon).counts().loc["rare"] for taxon in ((), "Rare")
    )
    assert favoured["validated"] > 20 > plain["validated"] and favoured["low"] > 24 > plain["low"]


def test_merged_classes_have_no_errors_between_them(simulate, random):
    run = audited(simulate(blind_to_the_rare(random, rare=100)), 100)
    merge = pd.DataFrame({"label": ["rare"], "becomes": ["a"]})
    merged = seston.count(run.folder, taxa=merge).set_index("label").loc["a"]
    assert merged["count"] == pytest.approx(400) and merged["high"] - merged["low"] < 45


def test_a_new_model_keeps_the_intervals_unless_it_trained_on_the_draw(simulate, random):
    sample = blind_to_the_rare(random)
    before = (run := audited(simulate(sample), 100)).counts()
    run.model["identity"] = "better"
    run.add([("s0", sample._replace(probabilities=np.eye(4, dtype="f")[sample.truth]))], True)
    assert run.counts()[["low", "high"]].equals(before[["low", "high"]])
    record_training(run.folder, "better", [int(key[2][1:], 16) for key in run.queue])
    after = run.counts()
    assert after["low"].isna().all() and after["validated"].sum() == 100


def test_the_checks_that_a_precision_needs_do_give_it(simulate, random):
    run = audited(simulate(scores(random, (3000, 2000, 900, 100))), 100)
    more = int(more_checks(Tally.of(Run(run.folder)), 0.1)[0, 2])
    row = audited(run, more).counts().loc["c"]
    assert 0.06 < (row["high"] - row["count"]) / row["count"] < 0.15


def test_counts_do_not_depend_on_how_the_parts_were_cut(simulate, random, monkeypatch):
    samples = [scores(random, (6000, 3000, 900, 100)), scores(random)]
    monkeypatch.setattr("seston.counting.blocks.MOST_OBJECTS", 4000)
    whole = simulate(*samples).counts()
    monkeypatch.setattr("seston.runs.writer.PART_ROWS", 1)
    pd.testing.assert_frame_equal(simulate(*samples).counts(), whole)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n": 0}, "from 1 to"),
        ({}, "how many"),
        ({"n": 5, "taxon": "rares"}, "Did you mean 'rare'"),
        ({"n": 5, "sample": "x*"}, "No sample"),
        ({"n": 5, "output": "check.txt"}, "does not end in .csv"),
    ],
)
def test_a_refused_audit_stores_nothing(simulate, random, options, cause):
    run = simulate(scores(random))
    with pytest.raises(SestonError, match=cause):
        seston.audit(run.folder, **options)
    assert not stored_audits(run.folder)
