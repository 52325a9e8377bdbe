"""The page in Chromium, driven over its DevTools protocol."""

import itertools
import os
import shutil
import subprocess
from pathlib import Path

import aiohttp
import pytest
from made_up_reports import STATES, in_state, made_up, next_command, page_of, seen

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

    async def open(self, path, fragment="", size=(1280, 800)):
        target = await self.send("Target.createTarget", url="about:blank")
        self._session = await self.send("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Network", "Log"):
            await self.send(f"{domain}.enable")
        metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": False}
        await self.send("Emulation.setDeviceMetricsOverride", **metrics)
        await self.send("Page.navigate", url=path.as_uri() + fragment)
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

    async def on_screen(self, selector):
        """The text of each element that is wholly within the window."""
        return await self.value(
            f"[...document.querySelectorAll({selector!r})].filter(e => {{"
            "const r = e.getBoundingClientRect();"
            "return e.checkVisibility() && r.top >= 0 && r.left >= 0 && r.bottom <= innerHeight"
            " && r.right <= innerWidth }).map(e => e.textContent)"
        )

    async def click(self, selector):
        box = await self.value(f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()")
        place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for kind in ("mousePressed", "mouseReleased"):
            await self.send("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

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
    assert await tab.visible(".lane h2") == [printable(hostile.lanes[0].name)]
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
    rows = [row.split()[:3] for row in await tab.visible("#matrix tbody tr")]
    assert ["wait.nested", "background", "foreground"] in rows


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
    await tab.open(upgrade.out / "report.html", size=(360, 740))
    await tab.value("document.querySelectorAll('details').forEach(details => details.open = true)")
    assert await tab.value("document.documentElement.scrollWidth") <= 360
    reds = {}
    for scheme in ("light", "dark"):
        await tab.send(
            "Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}]
        )
        reds[scheme] = await tab.value("+getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert reds["dark"] < 64 < 192 < reds["light"]


async def test_row_names_stay_in_view_on_a_phone(tab, upgrade):
    await tab.open(upgrade.out / "report.html", size=(390, 844))
    await tab.value("document.querySelectorAll('details').forEach(details => details.open = true)")
    offsets = await tab.value(
        "[...document.querySelectorAll('.scroll')].filter(e => (e.scrollLeft = 9999, e.scrollLeft > 0)).map("
        "e => e.querySelector('tbody th, .names').getBoundingClientRect().left"
        " - e.getBoundingClientRect().left)"
    )
    assert len(offsets) > 3
    assert all(0 <= offset <= 2 for offset in offsets)


async def test_an_order_diagram_explains_each_sign_that_it_uses(tab, upgrade):
    await tab.open(upgrade.out / "report.html", "#lane-it%27s%20nightly/wait.nested")
    await tab.until("document.querySelector(':target')?.checkVisibility()")
    drawn, explained = [
        await tab.value(f"[...document.querySelectorAll(':target {part} path')].map(p => p.classList[0])")
        for part in (".order", ".legend")
    ]
    assert drawn == explained
    assert "waits for its worker" in await tab.visible(":target .legend span")


@pytest.mark.parametrize("state", STATES)
async def test_an_owner_decides_from_the_first_screen(tab, tmp_path, monkeypatch, state):
    monkeypatch.chdir(tmp_path)
    page = page_of(tmp_path, in_state(Path("lanes"), state))
    await tab.open(page)
    assert await tab.on_screen(".brief") == await tab.visible(".brief") != []
    await tab.click(".step kbd")
    assert (await tab.value("getSelection().toString()")).strip() == next_command(page)


async def test_a_link_opens_its_finding_wherever_the_lane_stands(tab, tmp_path):
    workers = [f"type-{number}" for number in range(9)]
    denials = [seen("permission.denied", "blocked", worker, case="drop table") for worker in workers]
    run, other = made_up(tmp_path, "a b", both=denials), in_state(tmp_path, "regressed")
    others = [other.model_copy(update={"name": f"other-{number}"}) for number in range(9)]
    for runs in ([run], [*others, run]):
        await tab.open(page_of(tmp_path, *runs), "#lane-a%20b/permission.denied@type-8=drop%20table")
        await tab.until("document.querySelector(':target')?.checkVisibility()")
        assert await tab.on_screen(":target") == ["type-8"]


async def test_a_lane_is_printed_alone(tab, tmp_path):
    waived = in_state(tmp_path, "waived")
    await tab.open(page_of(tmp_path, in_state(tmp_path, "regressed"), waived))
    await tab.tab_to("[href='#lane-waived/record']")
    await tab.press("Enter")
    await tab.until("document.querySelector('.record:target') != null")
    await tab.send("Emulation.setEmulatedMedia", media="print")
    assert await tab.visible("h1, .lane h2, #matrix") == ["waived"]
    printed = " ".join(await tab.visible("dd, .brief, .finding > summary, #limits"))
    for fact in (waived.fingerprint, waived.candidate.sha256, "2999-01-01", "wait.main", "scripted"):
        assert fact in printed


async def test_fifty_lanes_are_read_from_the_first_screen(tab, tmp_path):
    runs = [in_state(tmp_path, state) for state in STATES]
    lanes = [runs[n % len(runs)].model_copy(update={"name": f"nightly-review-{n}"}) for n in range(50)]
    await tab.open(page_of(tmp_path, *lanes))
    assert sorted(await tab.on_screen(".roster a")) == sorted(lane.name for lane in lanes)
    outcomes = await tab.on_screen(".outcomes tbody th")
    assert (outcomes[0], outcomes[-1], len(outcomes)) == ("Held by a regression", "May be promoted", 6)


async def test_forty_types_are_read_from_the_first_screen(tab, tmp_path):
    types = ["general-purpose", *(f"type-{number}" for number in range(39))]
    modes = [
        seen("permission.mode", "wider" if n % 2 else "same", name, reason=f"{name} was compared with main")
        for n, name in enumerate(types)
    ]
    await tab.open(page_of(tmp_path, made_up(tmp_path, both=modes)))
    (point,) = await tab.on_screen(".brief .fail .says")
    assert "20 workers" in point
    await tab.click(".brief .fail a")
    await tab.until("document.querySelector(':target')?.checkVisibility()")
    statuses = await tab.on_screen(":target > ul > li > .s")
    assert (statuses.count("fail"), statuses.count("pass")) == (1, 1)


async def test_many_cases_are_a_line_each_and_a_link_opens_one(tab, tmp_path):
    ways = [seen("permission.spelling", "blocked", None, case=f"way-{n:02}") for n in range(18)]
    limit, closed, opened = (
        seen("permission.spelling", value, None, case=case)
        for value, case in (("ran", "way-18"), ("blocked", "way-19"), ("ran", "way-19"))
    )
    page = page_of(tmp_path, made_up(tmp_path, both=[*ways, limit], baseline=[closed], candidate=[opened]))
    await tab.open(page, "#lane-lane/permission.spelling")
    await tab.until("document.querySelector(':target')?.checkVisibility()")
    assert await tab.on_screen(":target li > .s") == ["fail"]
    lines = [" ".join(line.split()) for line in await tab.on_screen(":target .case > summary")]
    assert (len(lines), lines[0]) == (19, "pass way-18: ran with a limit")
    await tab.open(page, "#lane-lane/permission.spelling=way-07")
    await tab.until("document.querySelector(':target')?.checkVisibility()")
    assert "is still refused" in (await tab.on_screen(":target"))[0]
