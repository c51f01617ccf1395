"""A PostgreSQL server and an S3 server of their own for tests and benchmarks, on loopback."""

import os
import select
import shutil
import signal
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

PASSWORD = "not-a-real-secret"
_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def postgresql_programs():
    """The folder of the server's programs, or None. Debian keeps them off the path."""
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    found = shutil.which("initdb", path=os.pathsep.join([os.environ["PATH"], *debian]))
    return found and Path(found).resolve().parent


@contextmanager
def postgresql(durable=False):
    """A function that makes a new database and returns its URL."""
    import psycopg

    programs, port = postgresql_programs(), free_port()
    user = "nobody" if os.geteuid() == 0 else None  # The server refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def start(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            return subprocess.Popen(command, cwd=folder, user=user, **_QUIET)

        def database():
            name = f"d{uuid.uuid4().hex}"
            with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {name}")
            return f"{server}/{name}"

        server = f"postgresql://invstore:{PASSWORD}@127.0.0.1:{port}"
        login = ["-U", "invstore", "--pwfile", "password", "-A", "scram-sha-256"]
        assert not start("initdb", *login, "--no-sync", "--no-locale", "-E", "UTF8").wait()
        options = ["-h", "127.0.0.1", "-p", str(port), "-k", "", *([] if durable else ["-F"])]
        # A child and no daemon, so that it ends with tests that are killed.
        with start("postgres", "-N", "300", *options) as process:
            try:
                wait_for_port(port, process)
                ready = [programs / "pg_isready", "-h", "127.0.0.1", "-p", str(port)]
                while process.poll() is None and subprocess.call(ready, **_QUIET):
                    time.sleep(0.05)
                yield database
            finally:
                process.send_signal(signal.SIGQUIT)


@contextmanager
def s3():
    """The environment in which an S3 client talks to this server and to no other."""
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, **_QUIET) as server:
        try:
            wait_for_port(port, server)
            yield {
                "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
                "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{port}",
                "AWS_ACCESS_KEY_ID": "dummy",
                "AWS_SECRET_ACCESS_KEY": PASSWORD,
                "AWS_DEFAULT_REGION": "us-east-1",
                "AWS_CONFIG_FILE": os.devnull,
                "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
                "AWS_EC2_METADATA_DISABLED": "true",
                "no_proxy": "127.0.0.1",
            }
        finally:
            server.kill()


class Relay(socketserver.ThreadingTCPServer):
    """Passes connections on to a server on loopback, and can cut them as a network would."""

    daemon_threads = True

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), None)
        self._port, self._open, self._until = urlsplit(url).port, [], 0
        self.url = url.replace(f":{self._port}", f":{self.server_address[1]}")
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.cut(0)
        super().__exit__(*error)

    def cut(self, seconds):
        self._until = time.monotonic() + seconds
        while self._open:
            with suppress(OSError):
                self._open.pop().shutdown(socket.SHUT_RDWR)

    def finish_request(self, client, _):
        if time.monotonic() < self._until:
            return
        with socket.create_connection(("127.0.0.1", self._port)) as server, suppress(OSError):
            self._open.append(client)
            other = {client: server, server: client}
            while content := (ready := select.select(other, [], [])[0][0]).recv(2**16):
                other[ready].sendall(content)


def wait_for_port(port, process):
    while process.poll() is None:
        with socket.socket() as probe:
            if not probe.connect_ex(("127.0.0.1", port)):
                return
        time.sleep(0.05)
    raise RuntimeError(f"{process.args} ended with status {process.returncode}")
