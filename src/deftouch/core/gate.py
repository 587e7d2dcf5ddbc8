"""Who may reach a server of ours. The policy server and the teleoperation page share this."""

import hmac
import ipaddress
import logging
import os
import threading
from collections.abc import Callable
from http import HTTPStatus
from urllib.parse import parse_qs, urlsplit

from websockets.http11 import Request, Response
from websockets.sync.server import Server, ServerConnection, serve

from deftouch.core.errors import DeftouchError, require_range

LOOPBACK = "127.0.0.1"
KEY_VARIABLE = "DEFTOUCH_KEY"
LEAST_KEY_LENGTH = 8
_QUIET = logging.Logger("deftouch.gate", logging.CRITICAL)  # A client that goes away is no news.


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def key_or_default(key: str | None) -> str | None:
    return key or os.environ.get(KEY_VARIABLE) or None


def open_server(
    handler: Callable[[ServerConnection], None],
    host: str,
    port: int,
    key: str | None,
    max_bytes: int,
    pages: dict[str, tuple[str, str]] | None = None,
) -> Server:
    """A bound server, with `pages` of (type, text) by path and a health check. Port 0 takes any that is free."""
    require_range("port", port, 0, 65535)
    key = key_or_default(key)
    if key is None and not is_loopback(host):
        raise DeftouchError(
            f"Anyone who can reach {host} could use this. Set {KEY_VARIABLE} or --key, or use {LOOPBACK}."
        )
    if key is not None and (len(key) < LEAST_KEY_LENGTH or not (key.isascii() and key.isprintable())):
        raise DeftouchError(f"A key needs {LEAST_KEY_LENGTH} or more plain letters, digits or signs.")

    def admit(connection: ServerConnection, request: Request) -> Response | None:
        path = request.path.partition("?")[0]
        if path == "/healthz":
            return connection.respond(HTTPStatus.OK, "OK\n")
        if refusal := _refusal(request, key):
            return connection.respond(*refusal)
        if "Upgrade" in request.headers or path not in (pages or {}):
            return None
        kind, text = (pages or {})[path]
        response = connection.respond(HTTPStatus.OK, text)
        del response.headers["Content-Type"]
        response.headers.update({"Content-Type": f"{kind}; charset=utf-8", "X-Frame-Options": "DENY"})
        response.headers.update({"Referrer-Policy": "no-referrer", "Cache-Control": "no-store"})
        return response

    try:
        return serve(
            handler,
            host,
            port,
            process_request=admit,
            compression=None,
            max_size=max_bytes,
            max_queue=2,
            close_timeout=1,
            logger=_QUIET,
        )
    except OSError as error:
        raise DeftouchError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --port."
        ) from error


def serve_in_background(server: Server) -> int:
    """Returns its port."""
    threading.Thread(target=server.serve_forever, name="server", daemon=True).start()
    return server.socket.getsockname()[1]


def _refusal(request: Request, key: str | None) -> tuple[HTTPStatus, str] | None:
    named = ",".join(request.headers.get_all("Host"))
    if any(origin.partition("://")[2] != named for origin in request.headers.get_all("Origin")):
        return HTTPStatus.FORBIDDEN, "Pages of other sites may not connect.\n"
    if key is None:
        # Another site can point its own name at this machine, and so become our origin.
        local = is_loopback(named.rpartition(":")[0].strip("[]") or named)
        return None if local else (HTTPStatus.FORBIDDEN, f"Without a key, only {LOOPBACK} and localhost are served.\n")
    offered = [one.removeprefix("Api-Key ") for one in request.headers.get_all("Authorization")]
    offered += parse_qs(urlsplit("?" + request.path.partition("?")[2]).query).get("key", [])
    if any(hmac.compare_digest(one.encode("utf-8", "replace"), key.encode()) for one in offered):
        return None
    return HTTPStatus.UNAUTHORIZED, "The key is missing or wrong.\n"
