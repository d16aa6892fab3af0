"""The system's own Firefox, driven by WebDriver BiDi. Playwright needs a patched build."""

import json
import re
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect

KEYS = {"Tab": "\ue004", "Enter": "\ue007", "Home": "\ue011", "End": "\ue010", "ArrowLeft": "\ue012"}


class Tab:
    """The few methods of Playwright's page that tests use in both browsers."""

    def __init__(self, socket):
        self._socket, self.keyboard = socket, self
        self.call("session.new", capabilities={})
        self._here = {"context": self.call("browsingContext.create", type="tab")["context"]}

    def call(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        answer = json.loads(self._socket.recv(timeout=60))
        assert answer["type"] == "success", answer
        return answer["result"]

    def goto(self, url):
        self.call("browsingContext.navigate", url=url, wait="complete", **self._here)

    def set_viewport_size(self, size):
        self.call("browsingContext.setViewport", viewport=size, **self._here)

    def evaluate(self, script):
        wrapped = f"JSON.stringify({script})"
        found = self.call("script.evaluate", expression=wrapped, target=self._here, awaitPromise=False)
        return json.loads(found["result"].get("value", "null"))

    def press(self, key):
        strokes = [{"type": stroke, "value": KEYS.get(key, key)} for stroke in ("keyDown", "keyUp")]
        self.call(
            "input.performActions", actions=[{"type": "key", "id": "k", "actions": strokes}], **self._here
        )


@contextmanager
def firefox(program, profile, *, dark):
    scheme = "layout.css.prefers-color-scheme.content-override"
    (profile / "user.js").write_text(f'user_pref("{scheme}", {int(not dark)});')
    command = [
        program,
        "--headless",
        "--offline",
        "--no-remote",
        "--profile",
        profile,
        "--remote-debugging-port=0",
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(found[0] for line in process.stderr if (found := re.search(r"ws://\S+", line)))
            with connect(f"{address}/session", max_size=None, proxy=None) as socket:
                yield Tab(socket)
        finally:
            process.kill()
