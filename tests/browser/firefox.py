"""The system's Firefox, driven over WebDriver BiDi on loopback.

Playwright needs its own build of Firefox, so this has the few methods of its `Page` that the shared tests use.
"""

import itertools
import json
import shutil
import subprocess
import time
from contextlib import contextmanager

from websockets.sync.client import connect

# Only files are opened. Whatever else Firefox would fetch by itself stops at the first step.
_PREFERENCES = {"ui.prefersReducedMotion": 1, "network.dns.disabled": True, "network.proxy.type": 0}


class Firefox:
    def __init__(self, socket):
        self.complaints = []
        self._socket, self._ids = socket, itertools.count(1)
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._context = self._send("browsingContext.create", type="tab")["context"]

    def _send(self, method, **params):
        sent = next(self._ids)
        self._socket.send(json.dumps({"id": sent, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(60))).get("id") != sent:
            if message.get("method") == "log.entryAdded":
                self.complaints.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def set_viewport_size(self, size):
        self._send("browsingContext.setViewport", context=self._context, viewport=size)

    def goto(self, url):
        for address in ("about:blank", url):
            self._send("browsingContext.navigate", context=self._context, url=address, wait="complete")

    def evaluate(self, function, argument=None):
        call = f"(async () => JSON.stringify((await ({function})({json.dumps(argument)})) ?? null))()"
        answer = self._send("script.evaluate", expression=call, target={"context": self._context}, awaitPromise=True)
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def click(self, selector):
        middle = """(selector) => {
          const element = document.querySelector(selector);
          element.scrollIntoView({ block: "center", inline: "center" });
          const { x, y, width, height } = element.getClientRects()[0];
          return { x: Math.round(x + width / 2), y: Math.round(y + height / 2) };
        }"""
        press = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._act("pointer", [{"type": "pointerMove", **self.evaluate(middle, selector)}, *press])

    def type(self, selector, text):
        self.click(selector)
        self._act("key", [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")])

    def _act(self, device, actions):
        sources = [{"type": device, "id": device, "actions": actions}]
        self._send("input.performActions", context=self._context, actions=sources)


@contextmanager
def firefox(profile):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        raise RuntimeError("Firefox is not on PATH: install it, as with `apt-get install firefox-esr`.")
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in _PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            with connect(f"ws://127.0.0.1:{_port(profile, process)}/session", max_size=None, proxy=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()


def _port(profile, process):
    server, deadline = profile / "WebDriverBiDiServer.json", time.monotonic() + 90
    while not (server.exists() and server.read_text().rstrip().endswith("}")):
        assert process.poll() is None and time.monotonic() < deadline, "Firefox did not start"
        time.sleep(0.1)
    return json.loads(server.read_text())["ws_port"]
