"""Running external programs and long-lived aeroact processes from tests."""

import os
import queue
import re
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager

import pytest


def require_program(name):
    """Return the path of the program `name`. If it is missing, fail the test in CI and skip it elsewhere."""
    return shutil.which(name) or (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


def launch_chromium(playwright):
    """Return the system's Chromium, launched by `playwright` without background network traffic."""
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    return playwright.chromium.launch(executable_path=require_program("chromium"), args=flags)


def run_ffmpeg(*arguments):
    """Run ffmpeg with `arguments`, and raise if it fails."""
    subprocess.run([require_program("ffmpeg"), "-v", "error", "-y", *map(str, arguments)], check=True)


def find_free_port():
    """Return an unused TCP port on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, timeout=60):
    """Poll `condition` for at most `seconds`, and return its first truthy result."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out after {timeout} s"
        time.sleep(0.02)
    return result


def is_listening(port):
    """Return whether a server accepts TCP connections at `port` on loopback."""
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


class Process(subprocess.Popen):
    """Runs `command`, collects its output lines in background threads, and is killed when its block exits."""

    def __init__(self, *command, **options):
        super().__init__(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)
        self.stdout_lines, self.stderr_lines, self._unread_lines = [], [], queue.Queue()
        pipes = [(self.stdout, self.stdout_lines), (self.stderr, self.stderr_lines)]
        self._threads = [threading.Thread(target=self._collect_lines, args=pair, daemon=True) for pair in pipes]
        for thread in self._threads:
            thread.start()

    def _collect_lines(self, pipe, lines):
        for line in pipe:
            lines.append(line)
            if pipe is self.stdout:
                self._unread_lines.put(line)

    def read_line(self, timeout=60):
        """Return the next line of standard output, waiting at most `timeout` seconds."""
        try:
            return self._unread_lines.get(timeout=timeout)
        except queue.Empty:
            raise AssertionError(f"timed out after {self.stdout_lines[-3:]} and {self.stderr_lines[-20:]}") from None

    def wait_for_url(self):
        """Return the first HTTP URL that the process prints to standard error."""
        return wait_until(lambda: re.search(r"http://\S+", "".join(self.stderr_lines)))[0]

    def wait_for_exit(self):
        """Return the exit status, once all output has been collected."""
        status = self.wait(300)
        for thread in self._threads:
            thread.join(5)
        return status

    def __exit__(self, *_):
        self.kill()
        self.wait()


@contextmanager
def _run_mediamtx(protocol, port, directory, config=""):
    disabled = "".join(f"{other}: no\n" for other in ("rtsp", "rtmp", "hls", "webrtc", "srt") if other != protocol)
    user = "{user: pilot, pass: s3cr@t, permissions: [{action: publish}, {action: read}]}"
    config += f"{protocol}Address: 127.0.0.1:{port}\n{disabled}authInternalUsers: [{user}]\n"
    (config_path := directory / f"mediamtx-{os.getpid()}.yml").write_text(f"{config}paths: {{all_others: }}\n")
    with Process(require_program("mediamtx"), config_path, cwd=directory) as server:
        wait_until(lambda: is_listening(port))
        yield server


def run_rtsp_server(port, directory):
    """Run MediaMTX in `directory`, serving RTSP over TCP at `port` on loopback to `pilot`, password `s3cr@t`."""
    return _run_mediamtx("rtsp", port, directory, "rtspTransports: [tcp]\n")


def run_rtmp_server(port, directory):
    """Run MediaMTX in `directory`, serving RTMP at `port` on loopback to the query `user=pilot&pass=s3cr%40t`."""
    return _run_mediamtx("rtmp", port, directory)


def start_sender(video, url, *options, loops=-1):
    """Return an ffmpeg process that streams `video` to `url` in real time, with `options` and `loops` repeats."""
    formats = {
        "rtsp": ["-f", "rtsp", "-rtsp_transport", "tcp"],
        "rtmp": ["-f", "flv"],
        "rtp": ["-f", "rtp"],
        "udp": ["-f", "mpegts", "-pkt_size", 1316],
    }
    options = options or ["-c", "copy", *formats.get(url.partition(":")[0], ["-f", "mpegts", "-listen", 1])]
    input_options = ["-v", "error", "-re", "-stream_loop", loops, "-i", video]
    return Process(require_program("ffmpeg"), *input_options, "-an", *options, url)


def encode_low_latency(video, path, *options):
    """Encode `video` to `path` with ffmpeg `options`, no B-frames and a key frame every 12 frames. Return `path`."""
    run_ffmpeg("-i", video, "-c:v", "libx264", "-preset", "veryfast", "-tune", "zerolatency", "-g", 12, *options, path)
    return path
