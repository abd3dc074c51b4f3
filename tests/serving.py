"""The review command, run as users run it."""

import json
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener


class Server:
    def __init__(self, process):
        self.process, self.said = process, ""
        while not (found := re.search(r"http://\S+", self.said)):
            line = process.stderr.readline()
            assert line, self.said
            self.said += line
        self.url, self.session = found[0], ""
        self.session = self.ask("hello")["session"]

    def ask(self, what, headers=(), **details):
        """The answer, or the status of a refusal."""
        body = json.dumps({"session": self.session, "reviewer": "Ana"} | details).encode()
        request = Request(
            f"{self.url}api/{what}", body, {"Content-Type": "application/json", **dict(headers)}
        )
        try:
            return json.load(build_opener(ProxyHandler({})).open(request))
        except HTTPError as error:
            return error.code

    def label(self, cards, label, **viewer):
        return self.ask(
            "decide", changes=[[c["row"], c["version"], label] for c in cards], **viewer
        )

    def wait_for_features(self):
        while not (pool := self.ask("state")["pool"])["is_ready"]:
            assert not pool["problem"]
            time.sleep(0.1)


@contextmanager
def serving(*arguments):
    line = [sys.executable, "-m", "seston", "review", *map(str, arguments), "--no-browser"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield Server(process)
            if process.poll() is None:
                process.send_signal(signal.SIGINT)
                said = process.communicate(timeout=30)[1]
                assert "Traceback" not in said, said
        finally:
            process.kill()
