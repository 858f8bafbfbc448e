"""A local web server that rejects cross-site requests."""

import logging
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import make_server

from aeroact.errors import AeroactError

LOOPBACK = "127.0.0.1"
_LOOPBACK_HOSTS = (LOOPBACK, "localhost")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def create_page_app(directory: Path) -> Flask:
    """Return an app that serves `directory`, with its index.html at the root, and reports errors as JSON."""
    app = Flask("aeroact", static_folder=directory, static_url_path="")
    app.config["MAX_CONTENT_LENGTH"] = 2**20
    app.add_url_rule("/", "index", lambda: app.send_static_file("index.html"))
    app.register_error_handler(HTTPException, lambda error: ({"error": error.description}, error.code))
    for error_type in (AeroactError, OSError):
        app.register_error_handler(error_type, lambda error: ({"error": str(error)}, 400))
    return app


def _add_access_control(app: Flask, key: str | None) -> None:
    @app.before_request
    def reject_unauthorised_request() -> None:
        if key is None and request.host.partition(":")[0] not in _LOOPBACK_HOSTS:  # DNS rebinding
            abort(403, "invalid Host header")
        request_key = request.args.get("key") or request.cookies.get("aeroact", "")
        if key and not secrets.compare_digest(request_key.encode(), key.encode()):
            abort(403, "open the address that aeroact printed, with its key")
        is_cross_site = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
        if (is_cross_site and request.path != "/") or request.origin not in (None, request.host_url.rstrip("/")):
            abort(403, "cross-site requests are rejected")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        if key and request.args.get("key") == key:
            response.set_cookie("aeroact", key, httponly=True, samesite="Strict")
        return response


@contextmanager
def serve_app(app: Flask, port: int, host: str = LOOPBACK) -> Iterator[str]:
    """Serve `app` on `host`:`port` in threads and yield its URL, which has an access key unless `host` is loopback."""
    key = None if host in _LOOPBACK_HOSTS else secrets.token_urlsafe(16)
    _add_access_control(app, key)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    try:
        listener = socket.create_server((host, port))
    except (OSError, OverflowError) as error:
        raise AeroactError(f"{host}:{port}: cannot listen on this address ({str(error).partition(' (')[0]})") from None
    with listener:
        server: Any = make_server(host, port, app, threaded=True, fd=listener.fileno())
        (thread := threading.Thread(target=server.serve_forever, args=[0.1], daemon=True)).start()
        try:
            name = socket.gethostname() if host == "0.0.0.0" else host
            yield f"http://{name}:{listener.getsockname()[1]}/{f'?key={key}' if key else ''}"
        finally:
            server.shutdown()
            thread.join()  # it closes its own copy of the socket, and only then is the port free
