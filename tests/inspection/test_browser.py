"""The pages and the PDF, in a real browser with no network."""

import io
import re
import shutil
from dataclasses import replace

import numpy as np
import pypdfium2
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from eddyscope.formats import write_recording
from eddyscope.inspection import inspect_files
from eddyscope.inspection.report._pictures import COVERED, HEAT, palette
from eddyscope.simulation import record

pytestmark = pytest.mark.slow

NAME = "<img src=x onerror=alert(1)> & ü"
PARTICULARS = {"part": "#strong[x] *Ж* <script>alert(1)</script> $a$", "inspector": "Żółw \\ @b"}


@pytest.fixture(scope="module")
def folder(recording, sound, head_checks, strip, model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    [plain] = record(sound)
    recordings = {
        NAME: recording,
        "field": record(head_checks)[0],
        "scan": replace(strip, frames=strip.frames[:], unit="kelvin"),
        "clear": plain,
        "inconclusive": replace(plain, frames=plain.frames.clip(max=305)),
    }
    for name, scene_recording in recordings.items():
        write_recording(scene_recording, folder / f"{name}.h5")
        inspect_files(
            [folder / f"{name}.h5"],
            folder,
            model=model,
            pdf=True,
            reject_depth_mm=1.2,
            **PARTICULARS,
        )
    return folder


@pytest.fixture(scope="module")
def browser():
    names = "chromium", "chromium-browser", "google-chrome"
    if (program := next(filter(None, map(shutil.which, names)), None)) is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture
def index(browser, folder):
    page, troubles = browser.new_context(offline=True).new_page(), []
    for event in ("pageerror", "dialog", "requestfailed"):
        page.on(event, lambda trouble: troubles.append(trouble))
    page.goto((folder / "index.html").as_uri())
    yield page
    assert not troubles


def opened(index, name):
    index.get_by_role("link", name=f"{name}.h5").click()
    index.wait_for_url("**/report.html")
    return index


@pytest.fixture
def page(index):
    return opened(index, NAME)


def test_the_index_has_thumbnails_and_colours_and_sorts(index):
    def column(number):
        return index.locator(f"#index td:nth-child({number})").all_inner_texts()

    decisions = column(3)
    assert (decisions[0], decisions[-1]) == ("reject", "accept")
    colours = index.eval_on_selector_all(".state", "all => all.map(e => getComputedStyle(e).color)")
    assert (
        len(set(colours)) == len(set(zip(decisions, colours, strict=True))) == len(set(decisions))
    )
    assert index.eval_on_selector_all("img", "all => all.filter(e => e.naturalWidth).length") == 5
    assert "runs past the camera's range" in " ".join(column(6))
    for descending in (False, True):
        index.get_by_role("button", name="Covered").click()
        shares = [int(cell.strip("%")) for cell in column(5)]
        assert shares == sorted(shares, reverse=descending)


@pytest.mark.parametrize(
    ("name", "verdict", "words"),
    [
        (NAME, "1 indication; its open part", "REJECT"),
        ("field", "a field of 7 cracks", "along the field"),
        ("scan", "2 indications", "stitched from the scan"),
        ("clear", "Clear: no crack", "ACCEPT"),
        ("inconclusive", "Inconclusive", "Nothing is covered"),
    ],
)
def test_the_page_and_the_pdf_say_the_same_and_words_stay_text(index, folder, name, verdict, words):
    page, document = opened(index, name), pypdfium2.PdfDocument(folder / name / "report.pdf")
    printed = " ".join(" ".join(leaf.get_textpage().get_text_range() for leaf in document).split())
    assert verdict in page.inner_text("h1")
    for text in (page.inner_text("body"), printed):
        wanted = (
            page.inner_text("h1"),
            words,
            "Signature",
            "The area covered",
            *PARTICULARS.values(),
        )
        assert [phrase for phrase in wanted if phrase not in text] == []
    assert "conformity with any standard" in printed
    assert (
        np.asarray(document[0].render().to_pil().convert("HSV"))[..., 1].mean() > 3
    )  # its pictures


def test_the_browser_opens_the_pdf(browser, folder):
    page = browser.new_context(offline=True).new_page()
    response = page.goto((folder / "clear" / "report.pdf").as_uri())
    assert response.header_value("content-type") == "application/pdf"
    assert page.evaluate("document.contentType") == "application/pdf"


def test_the_map_shows_the_share_that_is_stated_in_millimetres_with_the_current(index):
    figure = opened(index, "clear").locator("figure", has_text="The area covered")
    shot = Image.open(io.BytesIO(figure.locator("image").screenshot())).convert("RGB")
    covered = np.abs(np.asarray(shot, int) - palette(COVERED)[0]).max(axis=-1) < 9
    percent = int(re.search(r"(\d+)%", index.inner_text("h1"))[1])
    assert covered.mean() == pytest.approx(percent / 100, abs=0.03)
    marks = [
        figure.locator(f"text[text-anchor=middle]:text-is('{x}')").bounding_box() for x in (0, 10)
    ]
    per_mm = np.diff([box["x"] + box["width"] / 2 for box in marks])[0] / 10
    assert shot.width / per_mm == pytest.approx(32, abs=0.5)
    arrow = figure.locator(".current").bounding_box()
    assert arrow["width"] > 2 * arrow["height"]


def test_the_verdict_and_the_table_come_first_and_the_name_stays_text(page, usual):
    assert f"{usual.depth_mm:.2f} mm deep" in page.inner_text("h1")
    assert NAME in page.inner_text("p.file")
    table = page.locator("#indications").bounding_box()
    figures = [figure.bounding_box() for figure in page.locator("figure > svg").all()]
    assert table["y"] + table["height"] < min(figures[0]["y"], 500)
    assert (len(figures), min(box["width"] for box in figures) > 250) == (11, True)
    assert "Validated on simulation only" in page.inner_text("body")


def test_the_section_is_hatched_from_the_open_parts_interval_to_its_foot(page, usual):
    chart = page.locator("figure", has_text="open part")
    source, first, last = (e.bounding_box() for e in chart.locator("image, rect.unseen").all())
    assert first["y"] == pytest.approx(source["y"] + source["height"], abs=1)
    assert last["y"] == pytest.approx(first["y"] + first["height"], abs=2)
    one, two = (chart.locator("text[text-anchor=end]").nth(n).bounding_box() for n in (0, 1))
    per_mm = (two["y"] - one["y"]) / float(chart.locator("[text-anchor=end]").nth(1).text_content())
    assert source["height"] / per_mm == pytest.approx(usual.depth_interval_mm[1], abs=0.05)
    assert chart.locator("text.unseen").all_text_contents() == [
        "Unseen: below the open part",
        "Unseen: beyond the heat's reach",
    ]


def test_the_slider_moves_through_the_frames(page, recording):
    colours = palette(HEAT)[:-1].astype(float)

    def shown(frame):
        """Each pixel's place on the colour scale, or NaN under a mark."""
        page.locator("#film input").fill(str(frame))
        picture = Image.open(io.BytesIO(page.locator("#film > svg").screenshot())).convert("RGB")
        pixels = np.asarray(picture.resize((64, 48), Image.Resampling.NEAREST)).reshape(-1, 1, 3)
        distances = np.linalg.norm(pixels - colours, axis=-1)
        return np.where(distances.min(axis=1) < 3, distances.argmin(axis=1), np.nan)

    first = 60 - 1 - int(page.get_attribute("#film input", "max"))
    rises = (recording.frames[first:] - recording.frames[:first].mean(axis=0)).reshape(-1, 48 * 64)
    for frame in (1, 20):
        places = shown(frame)
        inside = (places > 0) & (places < len(colours) - 1)  # the scale's ends are clipped
        likeness = [np.corrcoef(places[inside], rise[inside])[0, 1] for rise in rises]
        assert np.argmax(likeness) == frame
        assert max(likeness) > 0.99
        assert float(page.inner_text("#time")) == pytest.approx(
            (first + frame) / 50 - 0.2, abs=0.005
        )


@pytest.mark.parametrize(("media", "width"), [("print", 688), ("screen", 390)])  # A4, and a phone
def test_nothing_runs_off_the_page(page, media, width):
    page.set_viewport_size({"width": width, "height": 1000})
    page.emulate_media(media=media)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("#film").is_visible() == (media == "screen")
