import json
import shutil
import subprocess
import time

import PIL.Image
import PIL.ImageOps
import pytest

from shelfcore.images import read_image
from shelfcore.verification.scenes import draw_template


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """Two campaigns, and photos of the first: whole, in halves, and not at all."""
    folder = tmp_path_factory.mktemp("samples")
    for name in ("templates", "photos"):
        (folder / name).mkdir()
    spring = draw_template(1, strips=0)
    spring.save(folder / "templates/spring.json")
    draw_template(5, strips=0).save(folder / "templates/winter.json")
    for name, removed in {"whole": "", "no-left": "left", "no-right": "right"}.items():
        picture = PIL.Image.fromarray(read_image(spring.image))
        for part in spring.parts:
            if part.name == removed:
                picture.paste("white", spring.bounds(part))
        picture = PIL.ImageOps.expand(picture, 60, "white")
        picture.reduce(2).save(folder / f"photos/{name}.jpg", quality=92)
    PIL.Image.new("RGB", (320, 240), "grey").save(folder / "photos/wall.jpg")
    return folder


@pytest.fixture
def here(samples, tmp_path, monkeypatch):
    """A copy of the samples, as the working folder."""
    shutil.copytree(samples, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


class Browser:
    """Headless Chromium, driven over its DevTools pipe."""

    def __init__(self, program, profile):
        flags = "--headless", "--no-sandbox", "--remote-debugging-pipe", "--window-size=1400,1000"
        offline = "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"
        on_descriptors_3_and_4 = "sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh"
        self.process = subprocess.Popen(
            [*on_descriptors_3_and_4, program, *flags, *offline, f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.events, self._page = [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self._page = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network"):
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self._page}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        return self._wait_for(lambda reply: "id" in reply)["result"]

    def open(self, path):
        self.events.clear()
        self.call("Page.navigate", url=path.resolve().as_uri())
        self._wait_for(lambda event: event.get("method") == "Page.loadEventFired")

    def run(self, script):
        reply = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert not self.seen("Runtime.exceptionThrown")
        assert "exceptionDetails" not in reply
        return reply["result"].get("value")

    def texts(self, selector):
        return self.run(f"[...document.querySelectorAll({selector!r})].map(n => n.textContent)")

    def click(self, selector):
        self.run(f"document.querySelector({selector!r}).click()")

    def save_labels(self, folder):
        path = folder.resolve() / "labels.csv"
        path.unlink(missing_ok=True)
        self.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(path.parent))
        self.click("#save")
        for _ in range(600):
            if path.exists() and path.stat().st_size:
                return path
            time.sleep(0.05)
        raise AssertionError("labels.csv was not saved")

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def _wait_for(self, is_wanted):
        while True:
            data = bytearray()
            while (byte := self.process.stdout.read(1)) != b"\0":
                assert byte, "Chromium has stopped"
                data += byte
            if is_wanted(message := json.loads(data)):
                return message
            self.events.append(message)


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not (program and shutil.which("sh")):
        pytest.skip("Chromium is not installed")
    browser = Browser(program, tmp_path_factory.mktemp("profile"))
    yield browser
    browser.process.terminate()
    browser.process.communicate()
