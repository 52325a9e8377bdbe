"""The page in Chromium, driven over its DevTools protocol."""

import itertools
import os
import shutil
import subprocess

import aiohttp
import pytest

from forkprobe.output.report.write import write_reports
from forkprobe.text import printable

pytestmark = [pytest.mark.build, pytest.mark.xdist_group("report"), pytest.mark.needs("chromium")]

KEYS = {"Tab": (9, ""), "Enter": (13, "\r"), " ": (32, " ")}


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    """The address of a browser of our own."""
    program = shutil.which("chromium")
    flags = [
        *("--headless", "--disable-gpu", "--no-first-run", "--remote-debugging-port=0"),
        *("--disable-background-networking", "--disable-component-update", "--no-proxy-server"),
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        f"--user-data-dir={tmp_path_factory.mktemp('chromium')}",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]
    with subprocess.Popen([program, *flags, "about:blank"], stderr=subprocess.PIPE, text=True) as browser:
        try:
            yield next(line.split()[-1] for line in browser.stderr if line.startswith("DevTools listening"))
        finally:
            browser.terminate()
            browser.communicate()


class Tab:
    def __init__(self, socket):
        self._socket = socket
        self._ids = itertools.count()
        self._session = {}
        self.events = []

    async def send(self, method, **params):
        number = next(self._ids)
        await self._socket.send_json({"id": number, "method": method, "params": params, **self._session})
        while (message := await self._socket.receive_json(timeout=60)).get("id") != number:
            self.events.append(message)
        assert "error" not in message, message
        return message["result"]

    async def open(self, path):
        target = await self.send("Target.createTarget", url="about:blank")
        self._session = await self.send("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Network", "Log"):
            await self.send(f"{domain}.enable")
        await self.send("Page.navigate", url=path.as_uri())
        await self.until("location.protocol == 'file:' && document.readyState == 'complete'")

    async def value(self, expression):
        answer = await self.send(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    async def until(self, condition):
        for _ in range(600):
            if await self.value(condition):
                return
            await self.value("new Promise(requestAnimationFrame)")
        raise AssertionError(f"never true: {condition}")

    async def press(self, key):
        code, text = KEYS[key]
        for kind in ("keyDown", "keyUp"):
            await self.send(
                "Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code, text=text
            )

    async def tab_to(self, selector):
        for _ in range(300):
            await self.press("Tab")
            if await self.value(f"document.activeElement.matches({selector!r})"):
                return
        raise AssertionError(f"the keyboard never reaches {selector}")

    async def visible(self, selector):
        """The text of each element that is on show."""
        found = f"[...document.querySelectorAll({selector!r})]"
        return await self.value(f"{found}.filter(e => e.checkVisibility()).map(e => e.textContent)")

    def heard(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]


@pytest.fixture
async def tab(chromium):
    async with aiohttp.ClientSession() as session, session.ws_connect(chromium) as socket:
        yield Tab(socket)


async def test_hostile_text_stays_text_and_no_request_leaves_the_file(tab, hostile, tmp_path):
    write_reports(hostile, tmp_path)
    await tab.open(tmp_path / "report.html")
    await tab.value("document.querySelectorAll('details').forEach(details => details.open = true)")
    assert await tab.visible(".card h2") == [printable(hostile.lanes[0].name)]
    assert await tab.value("document.querySelectorAll('img, script, [onerror]').length") == 0
    requests = [event["request"]["url"] for event in tab.heard("Network.requestWillBeSent")]
    assert requests == [(tmp_path / "report.html").as_uri()]
    assert tab.heard("Log.entryAdded") == [], "the page's own policy had to block something"


async def test_the_differences_switch_works_by_keyboard(tab, upgrade):
    await tab.open(upgrade.out / "report.html")
    assert set(await tab.visible("#matrix tbody th")) == {f["boundary"] for f in upgrade.findings()}
    await tab.tab_to("#differences")
    await tab.press(" ")
    assert set(await tab.visible("#matrix tbody th")) == {c["boundary"] for c in upgrade.lane["changes"]}


async def test_a_finding_opens_its_evidence_by_keyboard(tab, upgrade):
    await tab.open(upgrade.out / "report.html")
    assert await tab.visible(".finding kbd") == []
    await tab.tab_to(".finding > summary")
    await tab.press("Enter")
    (command,) = await tab.visible(".finding kbd")
    assert command.endswith("--candidate 2.1.302 --only context.fork")
    assert "fork" in await tab.visible(".finding .workers a")


async def test_a_cell_of_the_matrix_opens_a_folded_finding(tab, upgrade):
    await tab.open(upgrade.out / "report.html")
    await tab.tab_to("#matrix a[href$='/wait.nested']")
    await tab.press("Enter")
    await tab.until("document.querySelector(':target')?.checkVisibility()")
    assert "Changed. background → foreground" in (await tab.visible(":target"))[0]


async def test_it_fits_a_phone_and_follows_the_colour_scheme(tab, upgrade):
    await tab.open(upgrade.out / "report.html")
    await tab.send(
        "Emulation.setDeviceMetricsOverride", width=360, height=740, deviceScaleFactor=1, mobile=False
    )
    await tab.value("document.querySelectorAll('details').forEach(details => details.open = true)")
    assert await tab.value("document.documentElement.scrollWidth") <= 360
    reds = {}
    for scheme in ("light", "dark"):
        await tab.send(
            "Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}]
        )
        reds[scheme] = await tab.value("+getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert reds["dark"] < 64 < 192 < reds["light"]
