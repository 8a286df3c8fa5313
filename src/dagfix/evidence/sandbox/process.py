"""Starts the probe under the user's Airflow, and talks to it."""

import contextlib
import json
import socket
import subprocess
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from itertools import count
from pathlib import Path
from typing import IO, Any, cast

from dagfix import probe
from dagfix.errors import DagfixError
from dagfix.evidence.environment.airflows import Airflow
from dagfix.evidence.options import EvidenceOptions
from dagfix.evidence.sandbox import isolation
from dagfix.evidence.sandbox.scratch import Scratch

Message = dict[str, Any]


class Probe:
    """Once constructed, the network is closed or the user has agreed that it is not. No user code has run yet."""

    def __init__(
        self,
        airflow: Airflow,
        scratch: Scratch,
        options: EvidenceOptions,
        airflow_options: Mapping[str, str],
        setup: Message,
    ) -> None:
        self._airflow = airflow
        self._ids, self._lock = count(), threading.Lock()
        self._due: dict[int, Future[bytes]] | None = {}
        launcher = isolation.launcher(not options.allow_network)
        # Its output goes nowhere, since a DAG file may print a secret.
        self._process = subprocess.Popen(
            [*launcher, str(airflow.python), str(Path(probe.__file__).with_name("start.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=scratch.home,
            env=isolation.environment(airflow, scratch.home, airflow_options),
            start_new_session=True,
        )
        self._input, self._output = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)
        try:
            hello = self._greet(scratch, options, setup, close_network=not (options.allow_network or launcher))
            self.isolation: str | None = None if hello["reachable"] else launcher[0] if launcher else hello["isolation"]
            self.writes_confined: bool = hello["confined"]
            question = "This system cannot close the network. Run the DAG files with it open?"
            if not (self.isolation or options.allow_network or (options.confirm and options.confirm(question))):
                raise isolation.NetworkOpenError
            if error := self._receive().get("error"):
                raise DagfixError(f"Airflow {airflow.version} does not start under {airflow.python}: {error}")
        except BaseException:
            self.close()
            raise
        threading.Thread(target=self._hand_out_answers, args=[self._due], daemon=True).start()

    def ask(self, request: Message) -> Message:
        """The stages of the answer, merged. Several threads may ask at once."""
        answer: Future[bytes] = Future()
        with self._lock:
            if self._due is None:
                answer.set_result(b"")
            else:
                self._due[request_id := next(self._ids)] = answer
                self._send({**request, "id": request_id})
        return {key: value for stage in self._decode(answer.result()) for key, value in stage.items()}

    def close(self) -> None:
        """At the end of its input the probe ends all that it has started."""
        with contextlib.suppress(BrokenPipeError):
            self._input.close()
        try:
            self._process.wait(10)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._output.close()

    def _hand_out_answers(self, due: dict[int, Future[bytes]]) -> None:
        with contextlib.suppress(ValueError):  # the probe was closed
            for line in self._output:
                request_id, _, stages = line.partition(b" ")
                due.pop(int(request_id)).set_result(stages)
        with self._lock:
            self._due = None
        for answer in due.values():
            answer.set_result(b"")

    def _greet(self, scratch: Scratch, options: EvidenceOptions, setup: Message, close_network: bool) -> Any:
        """The probe closes the network, and then tries to reach this listener."""
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self._send(
                {
                    **setup,
                    "port": listener.getsockname()[1],
                    "close_network": close_network,
                    "root": str(scratch.root),
                    "writable": isolation.writable(scratch.folder, setup["originals"]),
                    "scratch": str(scratch.folder),
                    "bytecode": str(scratch.bytecode),
                    "seconds": options.seconds_per_file,
                    "megabytes": options.megabytes_per_file,
                }
            )
            return self._receive()

    def _send(self, message: Message) -> None:
        with contextlib.suppress(BrokenPipeError, ValueError):
            self._input.write(json.dumps(message).encode() + b"\n")
            self._input.flush()

    def _receive(self) -> Any:
        return self._decode(self._output.readline())

    def _decode(self, line: bytes) -> Any:
        try:
            return json.loads(line)
        except ValueError:
            raise DagfixError(
                f"The process that loads the DAGs under {self._airflow.python} ended unexpectedly. "
                "Check that this interpreter can import Airflow."
            ) from None
