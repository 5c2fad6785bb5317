"""Debian's headless Chromium on local files, driven through the DevTools protocol on a pipe."""
import base64
import json
import os
import select
import subprocess

KEY_CODES = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowUp": 38,
             "ArrowRight": 39, "ArrowDown": 40, "/": 191}
PATIENCE = 120


class Browser:
    """One tab. A script's error, a dialog, or a request for anything but the page fails a test."""

    def __init__(self, folder, width=1280, height=900):
        self.log = folder / "chromium.log"
        with self.log.open("w") as log:
            # Chromium reads descriptor 3 and writes 4. Its sandbox does not start as root.
            self.process = subprocess.Popen(
                ["sh", "-c", 'exec "$@" 3<&0 4>&1 0</dev/null 1>&2', "sh",
                 "chromium-headless-shell", "--remote-debugging-pipe", "--no-sandbox",
                 "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND",
                 f"--user-data-dir={folder}/data"],
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
        self.received, self.serial, self.session = b"", 0, {}
        self.url, self.has_loaded = None, False
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Network", "Log":
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(width, height)

    def close(self):
        self.process.stdin.close()
        self.process.wait(PATIENCE)
        self.process.stdout.close()

    def receive(self):
        while b"\0" not in self.received:
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], "Chromium hangs"
            piece = os.read(self.process.stdout.fileno(), 1 << 20)
            assert piece, f"Chromium ended: {self.log.read_text()}"
            self.received += piece
        text, self.received = self.received.split(b"\0", 1)
        message = json.loads(text)
        event = message.get("method")
        assert event not in ("Runtime.exceptionThrown", "Page.javascriptDialogOpening"), message
        assert event != "Log.entryAdded" or message["params"]["entry"]["level"] != "error", message
        assert event != "Network.requestWillBeSent" or (
            message["params"]["request"]["url"] == self.url), message
        self.has_loaded |= event == "Page.loadEventFired"
        return message

    def call(self, method, **parameters):
        self.serial += 1
        message = {"id": self.serial, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while (answer := self.receive()).get("id") != self.serial:
            pass
        assert "result" in answer, answer
        return answer["result"]

    def evaluate(self, expression):
        result = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

    def open(self, path):
        """Returns the seconds until the page was first painted with its data."""
        self.url, self.has_loaded = path.as_uri(), False
        self.call("Page.navigate", url=self.url)
        while not self.has_loaded:
            self.receive()
        return self.settle()

    def settle(self):
        return self.evaluate("new Promise(done => requestAnimationFrame(() => "
                             "setTimeout(() => done(performance.now() / 1000))))")

    def text(self, selector):
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).innerText")

    def rows(self, table):
        """The text of each cell of the table in the element with this id."""
        return self.evaluate(f"[...document.querySelectorAll('#{table} tbody tr')]"
                             ".map(row => [...row.cells].map(cell => cell.innerText))")

    def bounds(self, selector):
        return self.evaluate(f"""{{
            const found = document.querySelector({json.dumps(selector)});
            found.scrollIntoView({{block: "nearest"}});
            found.getBoundingClientRect().toJSON(); }}""")

    def point(self, x, y, click=False):
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)
        for kind in ("mousePressed", "mouseReleased") if click else ():
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def click(self, selector):
        bounds = self.bounds(selector)
        self.point(bounds["x"] + 4, bounds["y"] + bounds["height"] / 2, click=True)

    def press(self, *keys):
        for key in keys:
            text = {"Enter": "\r", "/": "/"}.get(key, "")
            for kind in "keyDown", "keyUp":
                self.call("Input.dispatchKeyEvent", type=kind, key=key, text=text,
                          windowsVirtualKeyCode=KEY_CODES[key])

    def search(self, text):
        """Goes to the search field from outside it, and replaces its text."""
        self.evaluate("document.activeElement.blur()")
        self.press("/", "Backspace")
        self.call("Input.insertText", text=text)

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
