"""Asks the real YAML language server for completions under dagspec's schema, and times its answers.

npm install --prefix /tmp/yls yaml-language-server
.venv/bin/python -m benchmarks.editor /tmp/yls/node_modules/.bin/yaml-language-server
"""

import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.harness.projects import dagspec

POD = "airflow.providers.cncf.kubernetes.operators.pod.KubernetesPodOperator"
S3 = "airflow.providers.amazon.aws.sensors.s3.S3KeySensor"
TASKS = "".join(f"  pod_{n}:\n    operator: {POD}\n    with: {{image: job}}\n" for n in range(50))
START = f"# yaml-language-server: $schema=dagspec.schema.json\ntasks:\n{TASKS}  new:\n"
# What is typed last, something that must be offered then, and something that must not.
QUESTIONS = {
    "A key of a task": ("    ", "needs", "image"),
    "`operator`": ("    operator: ", POD, "needs"),
    "`with` of a pod": (f"    operator: {POD}\n    with:\n      ", "image_pull_policy", "bucket_key"),
    "`with` of a check's sensor": (f"    done_if:\n      sensor: {S3}\n      with:\n        ", "bucket_key", "image"),
}
OFFLINE = {"yaml": {"schemaStore": {"enable": False}, "kubernetesCRDStore": {"enable": False}, "completion": True}}


class Server:
    def __init__(self, program):
        self.process = subprocess.Popen([program, "--stdio"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._ids = itertools.count(1)

    def send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def ask(self, method, **params):
        self.send(id=(number := next(self._ids)), method=method, params=params)
        while True:
            length = int(self.process.stdout.readline().split()[-1])
            self.process.stdout.readline()
            message = json.loads(self.process.stdout.read(length))
            if message.get("method") == "workspace/configuration":
                self.send(
                    id=message["id"], result=[OFFLINE.get(item["section"], {}) for item in message["params"]["items"]]
                )
            elif "method" in message and "id" in message:
                self.send(id=message["id"], result=None)
            elif message.get("id") == number:
                return message["result"]

    def complete(self, folder, text):
        # A new name each time, since the server keeps what it has parsed.
        path = folder / f"flow{next(self._ids)}.yaml"
        document = {"uri": path.as_uri(), "languageId": "yaml", "version": 1, "text": text}
        self.send(method="textDocument/didOpen", params={"textDocument": document})
        lines = text.split("\n")
        began = time.perf_counter()
        position = {"line": len(lines) - 1, "character": len(lines[-1])}
        answer = self.ask("textDocument/completion", textDocument=document, position=position)
        seconds = time.perf_counter() - began
        self.send(method="textDocument/didClose", params={"textDocument": document})
        return {item["label"] for item in answer["items"]}, seconds


def main(program):
    with tempfile.TemporaryDirectory() as folder:
        assert dagspec("init", folder).code == 0
        specs, server = Path(folder) / "specs", Server(program)
        print(f"The schema has {(specs / 'dagspec.schema.json').stat().st_size // 1024} KB")
        try:
            server.ask(
                "initialize",
                processId=None,
                rootUri=specs.as_uri(),
                capabilities={"workspace": {"configuration": True}},
            )
            server.send(method="initialized", params={})
            print(f"The first answer takes {server.complete(specs, START + '    ')[1] * 1000:.0f} ms")
            for name, (typed, wanted, unwanted) in QUESTIONS.items():
                answers = [server.complete(specs, START + typed) for _ in range(7)]
                offered = answers[0][0]
                assert wanted in offered, sorted(offered)
                assert unwanted not in offered
                print(f"{name}: {len(offered)} offers in {statistics.median(s for _, s in answers) * 1000:.0f} ms")
        finally:
            server.process.kill()


if __name__ == "__main__":
    main(sys.argv[1])
