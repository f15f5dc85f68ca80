"""The HTML report, as Chromium shows and prints it."""

import contextlib
import re
import shutil
import subprocess

import numpy as np
import pytest

from bmllint.cli.main import main
from corpus import xml_writer as writer
from tests.conftest import read_valid_model

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")

HOSTILE = '</h2><img src=x onerror="window.ran=1"><script>window.ran=1</script> $\\bad{$ 軸 ##vso[x]'
ODD_NAME = "hostile & 'odd' ü%41.xml"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
CONFIGURATION = '[[models]]\nfiles = ["peak.xml"]\ninput-range = "0:1"\noutput-range = ":0.5"\n'


def make_linear_model(*slopes):
    return writer.build_mlp([([[slope] for slope in slopes], [0.0] * len(slopes), "identity")])


@pytest.fixture(scope="module")
def report_url(tmp_path_factory):
    # The first hidden neuron less twice the second is x0 up to 0.75, and then falls. x1 adds up to 0.25.
    peak = writer.build_mlp([([[1, 0], [1, 0], [0, 1]], [0, -0.75, 0], "relu"), ([[1, -2, 0.25]], [0], "identity")])
    files = {
        "bmllint.toml": CONFIGURATION,
        "axis.xml": read_valid_model("axis"),
        "broken.xml": read_valid_model("axis").replace('int64_rows="6"', 'int64_rows="&lt;img src=x&gt;"'),
        "peak.xml": writer.render_document(peak),
        "six.xml": writer.render_document(make_linear_model(1, 2, 3, 4, 5, 6)),
        ODD_NAME: writer.render_document(
            make_linear_model(1), make_linear_model(2), references=[HOSTILE, "b"], description={"modelName": HOSTILE}
        ),
        **{f"plain{number}.xml": writer.render_document(make_linear_model(number + 1)) for number in range(7)},
    }
    directory = tmp_path_factory.mktemp("browser")
    for name, text in files.items():
        (directory / name).write_text(text, encoding="utf-8")
    with contextlib.chdir(directory):
        assert main(["check", "--format", "html", "--output", "report.html"]) == 1
    return (directory / "report.html").as_uri()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def page(browser, report_url):
    """Fail the test on any console message, page error or further request."""
    page = browser.new_page()
    errors, requests = [], set()
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("request", lambda request: requests.add(request.url))
    page.goto(report_url)
    yield page
    page.close()
    assert (errors, requests) == ([], {report_url})


def get_visible_files(page):
    listed = page.locator("#overview a:visible").all_text_contents()
    assert page.locator(".file h2:visible").all_text_contents() == listed
    return listed


def find_section(page, name):
    return page.locator(".file", has=page.get_by_role("heading", name=name, exact=True))


def expand_sections(page):
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("details:not([open])").count() == 0


def test_the_summary_gives_the_reason_of_each_failure(page):
    broken, peak = page.locator("#overview .reason").all_inner_texts()
    assert broken.startswith("TYP004 ")
    assert peak.startswith("RNG001 output 0 reaches 1,")


def test_filters(page):
    assert len(get_visible_files(page)) == 12
    page.select_option("#status", "failed")
    assert get_visible_files(page) == ["broken.xml", "peak.xml"]
    assert "2 of 12" in page.inner_text("#shown")
    page.select_option("#rule", "TYP004")
    assert get_visible_files(page) == ["broken.xml"]
    page.fill("#search", "nothing like it")
    assert get_visible_files(page) == []
    page.click("#clear")
    assert (len(get_visible_files(page)), page.inner_text("#shown")) == (12, "")
    page.fill("#search", "FRICTION")
    assert get_visible_files(page) == ["broken.xml", "axis.xml"]
    page.fill("#search", "rng001")
    assert get_visible_files(page) == ["peak.xml"]


def test_a_link_to_a_file_opens_it(page, report_url):
    odd = find_section(page, ODD_NAME)
    assert odd.get_attribute("open") is None
    page.get_by_role("link", name=ODD_NAME).click()
    assert odd.get_attribute("open") == ""
    page.reload()
    odd.locator(".digest").wait_for()

    page.fill("#search", "peak")
    page.goto(f"{report_url}#file-plain6.xml")
    find_section(page, "plain6.xml").locator(".digest").wait_for()
    assert 0 <= find_section(page, "plain6.xml").bounding_box()["y"] + 1 < page.viewport_size["height"]


def test_model_text_is_escaped(page):
    expand_sections(page)
    assert HOSTILE.removesuffix("##vso[x]") in find_section(page, ODD_NAME).inner_text()
    assert page.evaluate("[window.ran, document.images.length, document.scripts.length]") == [None, 0, 1]


def test_the_response_draws_the_limit_and_passes_through_the_worst_input(page):
    plot = find_section(page, "peak.xml").locator(".plot").first

    def read_points(colour):
        shape = plot.locator(f"path[stroke='var(--{colour})'][clip-path]").get_attribute("d")
        return np.array(re.findall(r"[\d.]+", shape), dtype=float).reshape(-1, 2)

    curve, limit = read_points("series0"), read_points("red")
    ring = [float(plot.locator("use").get_attribute(name)) for name in "xy"]
    start, top, end = curve[0], curve[curve[:, 1].argmin()], curve[-1]
    assert ring == pytest.approx(top, abs=0.1)
    assert (top[0] - start[0]) / (end[0] - start[0]) == pytest.approx(0.75, abs=1e-3)
    # The curve rises from 0.25 to 1, so the limit of 0.5 lies at a third of its height.
    assert (limit[0, 1] - start[1]) / (top[1] - start[1]) == pytest.approx(1 / 3, abs=1e-3)


def test_curves_differ_by_more_than_colour(page):
    curves = find_section(page, "six.xml").locator(".plot path[stroke^='var(--series']")
    dashes = curves.evaluate_all("paths => paths.map(path => getComputedStyle(path).strokeDasharray)")
    assert len(set(dashes)) == len(dashes) == 6


@pytest.mark.parametrize("width", [320, 375, 768, 1024])
def test_labels_can_be_read_and_nothing_is_too_wide(page, width):
    page.set_viewport_size({"width": width, "height": 700})
    expand_sections(page)
    sizes = page.locator("svg text:visible").evaluate_all(
        "texts => texts.map(text => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a)"
    )
    assert min(sizes) >= 10
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def compute_luminance(colour):
    red, green, blue = (int(part) / 255 for part in re.findall(r"\d+", colour))
    return 0.2126 * red**2.2 + 0.7152 * green**2.2 + 0.0722 * blue**2.2


@pytest.mark.parametrize(
    ("media", "scheme", "is_dark"), [("screen", "light", False), ("screen", "dark", True), ("print", "dark", False)]
)
def test_themes_have_contrast(page, media, scheme, is_dark):
    page.emulate_media(media=media, color_scheme=scheme)
    background = compute_luminance(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert (background < 0.1) == is_dark
    foregrounds = page.locator("p, li, td, a, svg text").evaluate_all(
        "all => all.map(node => getComputedStyle(node)[node instanceof SVGElement ? 'fill' : 'color'])"
    )
    for foreground in map(compute_luminance, set(foregrounds)):
        assert (max(foreground, background) + 0.05) / (min(foreground, background) + 0.05) >= 4.5


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
def test_printed_pages_have_numbers_and_name_their_file(page):
    text = subprocess.run(["pdftotext", "-layout", "-", "-"], input=page.pdf(), capture_output=True, check=True).stdout
    sheets = [sheet.strip().splitlines() for sheet in text.decode().split("\f")[:-1]]
    assert [sheet[-1].strip() for sheet in sheets] == [f"Page {n + 1} of {len(sheets)}" for n in range(len(sheets))]
    heads = list(dict.fromkeys(sheet[0] for sheet in sheets))
    assert heads[:3] == ["Check of 12 files: failed", "broken.xml: failed", "peak.xml: failed"]
    assert f"{ODD_NAME}: passed" in heads
    assert len(heads) == 13


def test_back_and_the_link_return_to_the_file_list(page):
    page.get_by_role("link", name="six.xml").click()
    page.wait_for_function("() => scrollY > innerHeight")
    page.go_back()
    page.wait_for_function("() => scrollY < innerHeight / 2")
    page.get_by_role("link", name="six.xml").click()
    find_section(page, "six.xml").get_by_role("link", name="Back to all files").first.click()
    assert page.locator("#filters").bounding_box()["y"] == pytest.approx(0, abs=1)
