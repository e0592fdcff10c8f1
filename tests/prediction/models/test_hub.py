"""Downloads of a backbone, from a stand-in for the hub on this machine."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from lmphos.files.provenance import file_sha256


@pytest.fixture
def hub(tiny_esm):
    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.answer()

        def do_GET(self):
            body = self.answer()
            is_cut = server.cuts_off and self.path.endswith("safetensors")
            self.wfile.write(body[: len(body) // 2] if is_cut else body)

        def answer(self):
            self.send_response(200)
            if self.path.startswith("/api/"):
                files = [
                    {"type": "file", "path": f.name, "size": 1, "oid": ""}
                    for f in tiny_esm.iterdir()
                ]
                body = json.dumps(files if "/tree/" in self.path else {}).encode()
            else:
                *_, revision, name = self.path.split("/")
                body = (tiny_esm / name).read_bytes()
                self.send_header("X-Repo-Commit", revision)
                self.send_header("ETag", file_sha256(tiny_esm / name))
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return body

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_cut_off_download_leaves_no_folder_and_can_be_taken_up_again(hub, tiny_esm, tmp_path):
    env = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    env |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": f"{tmp_path}/cache"}

    def download(cuts_off):
        hub.cuts_off = cuts_off
        return subprocess.run(
            [sys.executable, "-m", "lmphos", "models", "download", "esm2", "-o", "model"],
            cwd=tmp_path,
            env=env,
            capture_output=True,
            text=True,
        )

    done = download(cuts_off=True)
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].startswith("lmphos: error: cannot download facebook/esm2")
    assert [path.name for path in tmp_path.iterdir()] == ["cache"], done.stderr

    assert download(cuts_off=False).returncode == 0
    weights = tmp_path / "model" / "backbone" / "model.safetensors"
    assert weights.read_bytes() == (tiny_esm / weights.name).read_bytes()
