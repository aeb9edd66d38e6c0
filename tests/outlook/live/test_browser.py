"""The live page in a real browser, through a storm and as it ages. It needs Chromium's driver."""

import os
import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest

webdriver = pytest.importorskip("selenium.webdriver")
pytestmark = pytest.mark.filterwarnings("ignore:The models are fitted without some years")

MINUTE, HOUR, DAY = (pd.Timedelta(1, unit) for unit in ("min", "h", "D"))
ONSET = pd.Timestamp("2004-01-12 09:00", tz="UTC")
FEEDS = ["propagated-solar-wind.json", "rtsw_mag_1m.json", "rtsw_wind_1m.json", "kyoto-dst.json"]
FEEDS += ["noaa-planetary-k-index.json", "Kp_ap_nowcast.txt", "CME"]
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not (program and shutil.which("chromedriver")):
        pytest.skip("Chromium and its driver are not installed.")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in FLAGS + ["--no-sandbox"] * is_root:
        options.add_argument(flag)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1,localhost")
        with webdriver.Chrome(
            options, webdriver.ChromeService(shutil.which("chromedriver"))
        ) as own:
            yield own


class Page:
    """A web server's copy of the outlook, as a browser with a clock of our choosing shows it."""

    def __init__(self, browser, folder):
        self.browser = browser
        handler = partial(SimpleHTTPRequestHandler, directory=folder)
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def open(self, time):
        source = {"source": f"Date.now = () => {time.timestamp() * 1000}"}
        self.browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", source)
        self.browser.get(f"http://127.0.0.1:{self.server.server_port}/outlook.html?{time.value}")

    def wait_until(self, time):
        """Run what the page's timers would."""
        script = f"Date.now = () => {time.timestamp() * 1000}; age(); renew().then(arguments[0])"
        self.browser.execute_async_script(script)

    def text(self, selector="body"):
        return self.browser.execute_script(f"return document.querySelector('{selector}').innerText")

    def header_colours(self):
        style = "getComputedStyle(document.querySelector('header'))"
        found = self.browser.execute_script(f"return [{style}.color, {style}.backgroundColor]")
        return np.array([re.findall(r"\d+", colour) for colour in found], dtype=float) / 255

    def use(self, width, theme):
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        media = {"features": [{"name": "prefers-color-scheme", "value": theme}]}
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", media)

    def stop(self):
        self.server.shutdown()
        self.server.server_close()


@pytest.fixture
def page(browser, tmp_path):
    own = Page(browser, tmp_path / "out")
    yield own
    own.stop()


def contrast(colours):
    linear = np.where(colours <= 0.04045, colours / 12.92, ((colours + 0.055) / 1.055) ** 2.4)
    darker, lighter = np.sort(linear @ [0.2126, 0.7152, 0.0722]) + 0.05
    return lighter / darker


def test_an_open_page_follows_a_storm_and_can_be_read_on_a_phone_at_night(live, page, tmp_path):
    states = []
    for time in ONSET + pd.to_timedelta([-5.5, -0.3, 1.5, 3.5, 6.5], "h"):
        bulletin = live(time, output=tmp_path / "out")
        (page.wait_until if states else page.open)(time + 3 * MINUTE)
        states.append(bulletin.state)
        assert page.text("h1") == page.browser.title == bulletin.headline
        assert "3 min old" in page.text("header")
        for level, hours in re.findall(r"\((G\d)\) likely within (\d+)", bulletin.headline):
            assert re.search(rf"%\s+{level}( or more)? within {hours} h, most", page.text("header"))
        if bulletin.state == "storm":
            assert re.search(r"Dst \S+ nT\s+(observed|estimated)", page.text("header"))
        backgrounds = []
        for theme in ("light", "dark"):
            page.use(320, theme)
            assert contrast(page.header_colours()) >= 4.5
            backgrounds.append(page.header_colours()[1].sum())
            extra = (
                "return document.documentElement.scrollWidth - document.documentElement.clientWidth"
            )
            assert page.browser.execute_script(extra) == 0
        assert backgrounds[1] < backgrounds[0]
    assert states == ["quiet", "watch", "storm", "storm", "storm"]


def test_a_page_outlasts_failed_reloads_and_stops_speaking_of_the_present(live, page, tmp_path):
    time = ONSET + 1.5 * HOUR
    headline = live(time, output=tmp_path / "out").headline
    page.open(time)
    (tmp_path / "out/outlook.html").write_text("<h1>Please sign in</h1>")
    page.wait_until(time + 20 * MINUTE)
    page.stop()
    page.wait_until(time + 40 * MINUTE)
    assert page.text("h1") == headline
    assert "40 min old" in page.text("header")
    page.wait_until(time + 3 * DAY)
    assert "has stopped" in page.text("h1")
    assert "3 days old" in page.text("header")
    assert not re.search("min old|likely now|in progress|>99%", page.text())
    assert np.ptp(page.header_colours()[1]) < 0.1  # Grey.


def test_without_data_the_page_gives_no_chances_and_says_what_is_lost(live, page, tmp_path):
    time = ONSET - HOUR
    assert live(time, dict.fromkeys(FEEDS, "absent"), output=tmp_path / "out").state == "unknown"
    page.open(time)
    assert "<1%" not in page.text()
    assert "made up for" not in page.text()
    assert "A CME that is on its way is not shown" in page.text(".warnings")
    assert "404" in page.text()
    live(time, {FEEDS[0]: "absent"}, output=tmp_path / "out")
    page.wait_until(time)
    assert "made up for by Field at L1 (SWPC) and Plasma at L1" in page.text(".warnings")
