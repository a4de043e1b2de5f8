"""A real Home Assistant on the box's loopback, driven through its own APIs."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.process import until
from tests.system.box import CACHE

HERE = Path(__file__).parent
URL = "http://127.0.0.1:8123"
CONFIGURATION = f"""
homeassistant:
  internal_url: {URL}
http:
  server_port: 8123
api:
websocket_api:
config:
onboarding:
zeroconf:
assist_pipeline:
input_boolean:
  lamp:
    name: Lamp
"""
WEBSOCKET_CALL = """
import aiohttp, asyncio, json, sys
async def main(url, token, message):
    async with aiohttp.ClientSession() as session, session.ws_connect(url) as link:
        await link.receive()
        await link.send_json({"type": "auth", "access_token": token})
        await link.receive()
        await link.send_json(json.loads(message))
        print(await link.receive_str())
asyncio.run(main(*sys.argv[1:]))
"""


class HomeAssistant:
    def __init__(self, box, folder):
        self._box, self._folder, self._token = box, folder, ""
        subprocess.run([HERE / "install", CACHE / "homeassistant"], check=True)
        (folder / "configuration.yaml").write_text(CONFIGURATION)

    def start(self):
        programs = CACHE / "homeassistant/bin"
        command = self._box.on_its_network(
            programs / "python", "-P", HERE / "launch.py", self._folder
        )
        env = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}"}
        with (self._folder / "stderr").open("a") as log:
            self._process = subprocess.Popen(command, env=env, stdout=log, stderr=log)
        path = "/api/states/input_boolean.lamp" if self._token else "/api/onboarding"
        until(lambda: self._curl(path).returncode == 0, 180, self.log)

    def stop(self):
        self._process.terminate()
        self._process.wait(60)

    def log(self):
        return (self._folder / "stderr").read_text()[-4000:]

    def onboard(self):
        user = {"name": "t", "username": "t", "password": "t", "language": "en", "client_id": URL}
        code = self.api("/api/onboarding/users", user)["auth_code"]
        form = f"grant_type=authorization_code&code={code}&client_id={URL}"
        self._token = json.loads(self._curl("/auth/token", "-d", form).stdout)["access_token"]
        until(lambda: self.api("/api/config")["state"] == "RUNNING", 120, self.log)

    def api(self, path, body=None):
        result = self._curl(path, *(() if body is None else ("--json", json.dumps(body))))
        assert result.returncode == 0, result.stdout + self.log()
        return json.loads(result.stdout)

    def websocket(self, kind, **fields):
        message = json.dumps({"id": 1, "type": kind, **fields})
        call = [sys.executable, "-c", WEBSOCKET_CALL, f"{URL}/api/websocket", self._token, message]
        reply = json.loads(subprocess.check_output(self._box.on_its_network(*call)))
        assert reply["success"], reply
        return reply["result"]

    def configure(self, flow, *answers):
        """Answer a config flow's steps. `flow` is one under way, or an integration's name."""
        if isinstance(flow, str):
            flow = self.api("/api/config/config_entries/flow", {"handler": flow})
        for answer in answers:
            flow = self.api(f"/api/config/config_entries/flow/{flow['flow_id']}", answer)
        assert flow["type"] == "create_entry", flow

    def entity(self, domain, ending=""):
        def find():
            names = (state["entity_id"] for state in self.api("/api/states"))
            return next((n for n in names if n.startswith(domain) and n.endswith(ending)), None)

        return until(find, 60, self.log)

    def state(self, domain, ending=""):
        return self.api(f"/api/states/{self.entity(domain, ending)}")["state"]

    def call(self, service, domain_ending="", **data):
        entity = self.entity(service.partition("/")[0] + ".", domain_ending)
        return self.api(f"/api/services/{service}", {"entity_id": entity, **data})

    def _curl(self, path, *options):
        header = ["-H", f"Authorization: Bearer {self._token}"] * bool(self._token)
        curl = ["curl", "-s", "--fail-with-body", "-m", "90", *header, *options, URL + path]
        return subprocess.run(self._box.on_its_network(*curl), capture_output=True, text=True)
