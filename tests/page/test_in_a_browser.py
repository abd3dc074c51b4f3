import shutil

import cv2
import numpy as np
import pytest
from films import write_video
from helpers import nonzero
from playwright.sync_api import expect, sync_playwright
from serving import serving

import seston
from seston.datasets.boxes import read_boxed

pytestmark = pytest.mark.browser

AWKWARD = "x<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not on PATH.")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    faults = []

    def opened(server):
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request", lambda r: r.url.startswith((server.url, "data:")) or faults.append(r.url)
        )
        page.goto(server.url)
        expect(page.locator("#progress")).to_contain_text("decided")
        return page

    yield opened
    assert faults == []


def in_source_order(page, count=48):
    page.locator("[name=sort]").select_option("source")
    expect(page.locator("#title")).to_contain_text(f"of {count}")
    with page.expect_response("**/api/page"):
        page.locator("[name=state]").select_option("all")
    page.wait_for_load_state("networkidle")


def name(page, text):
    page.keyboard.type(text)
    page.keyboard.press("Enter")


def test_labelling_by_keyboard_and_undoing(run, visit):
    with serving(run) as server:
        page = visit(server)
        in_source_order(page)
        decided = page.locator(".card.decided")
        page.locator(".card").first.click()
        for _ in range(2):
            page.keyboard.press("Shift+ArrowRight")
        name(page, "chain")
        expect(decided).to_have_text(["diatom chain"] * 3)
        page.keyboard.press("ArrowLeft")
        name(page, AWKWARD)
        expect(decided).to_have_text(["diatom chain"] * 2 + [AWKWARD])
        page.keyboard.press("Control+z")
        expect(decided).to_have_text(["diatom chain"] * 3)
        page.keyboard.press("Control+z")
        expect(decided).to_have_count(0)
        page.keyboard.press("?")
        page.keyboard.press("Shift+Enter")
        expect(page.locator("#progress")).to_contain_text("48 of 48")
    counts = seston.count(run)
    assert counts["validated"].sum() == 48 and nonzero(counts)["cruise/station2", "ambiguous"] == 1


def test_two_blind_reviewers_settle_a_dispute(run, visit):
    with serving(run, "--blind") as server:
        for reviewer, second in [("Ana", "egg"), ("Bo", "cyst")]:
            page = visit(server)
            page.locator("#reviewer").fill(reviewer)
            page.locator("#reviewer").blur()
            in_source_order(page)
            expect(page.locator(".card.decided")).to_have_count(0)
            page.locator(".card").first.click()
            for count, label in enumerate(["egg", second], start=1):
                name(page, label)
                expect(page.locator(".card.decided")).to_have_count(count)
        assert seston.count(run)["validated"].sum() == 1
        page.locator("#blind").uncheck()
        expect(page.locator("#agreement")).to_contain_text("Ana and Bo agree on 50% of 2")
        page.get_by_role("button", name="Disputes").click()
        expect(page.locator(".card .detail")).to_have_text(["Ana: egg; Bo: cyst"])
        name(page, "cyst")
        expect(page.get_by_role("button", name="Disputes")).to_have_count(0)
    counts = nonzero(seston.count(run))
    assert counts["cruise/station2", "egg"] == counts["cruise/station2", "cyst"] == 1


def test_editing_boxes_and_marking_a_false_track(tmp_path, visit):
    frames = [np.full((120, 200, 3), 200, np.uint8) for _ in range(40)]
    for number, y in ((number, y) for number in range(40) for y in (20, 60, 100)):
        cv2.circle(frames[number], (5 * number, y), 8, (40, 40, 40), -1)
    run = seston.detect(write_video(tmp_path / "a.mp4", frames), tmp_path / "run").path
    with serving(run) as server:
        page = visit(server)
        page.get_by_role("button", name="Everything").click()
        in_source_order(page, 3)
        page.locator(".card").first.click()
        page.keyboard.press("#")
        boxes = page.locator(".box")
        expect(boxes).to_have_count(3)
        stage = page.locator("#stage").bounding_box()

        def drag(*shares):
            for x, y, then in [(*shares[:2], page.mouse.down), (*shares[2:], page.mouse.up)]:
                page.mouse.move(stage["x"] + x * stage["width"], stage["y"] + y * stage["height"])
                then()

        drag(0.5, 0.17, 0.5, 0.17)
        page.keyboard.press("Delete")
        drag(0.5, 0.5, 0.8, 0.5)
        drag(0.1, 0.1, 0.3, 0.4)
        name(page, "starfish")
        page.keyboard.press("Enter")
        expect(page.locator("#frame-status")).to_have_text("Confirmed and saved.")
        page.keyboard.press("Escape")
        page.locator(".card").first.dblclick()
        expect(page.locator("#views img")).to_have_count(3)
        page.get_by_role("button", name="Not an animal").click()
        expect(page.locator(".card.decided")).to_have_text(["false detection"])
    (tmp_path / "a.mp4").unlink()
    boxed = read_boxed(run)
    centres = (boxed.boxes[0][:, 1:3] + boxed.boxes[0][:, 3:]) / 2
    assert boxed.classes == ["moving object", "starfish"]
    assert np.allclose(sorted(centres.tolist()), [[0.2, 0.25], [0.5, 0.83], [0.8, 0.5]], atol=0.03)
    assert seston.count(run)[["count", "max_n"]].sum().tolist() == [2, 2]
