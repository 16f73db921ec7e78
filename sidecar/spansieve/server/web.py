"""Runs an ASGI application on a thread."""

import os
import socket
import ssl
import threading

import uvicorn
from starlette.applications import Starlette

from spansieve.base.errors import UserError
from spansieve.base.listening import TlsConfig
from spansieve.base.settings import split_address


def tcp_socket(address: str, key: str) -> socket.socket:
    host, port = split_address(address)
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise UserError(f"cannot listen on {address}: {reason}. Set {key} to another") from None
    # Connections inherit it. Without it, each reply on a reused connection waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _ssl_context(tls: TlsConfig) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(tls.cert_file, tls.key_file)
        if tls.client_ca_file:
            context.load_verify_locations(tls.client_ca_file)
            context.verify_mode = ssl.CERT_REQUIRED
    except ssl.SSLError as error:
        raise UserError(
            f"tls: the files are not a PEM certificate and its key ({error.reason or 'unreadable'})"
        ) from None
    return context


class WebListener:
    def __init__(self, app: Starlette, listener: socket.socket, tls: TlsConfig | None) -> None:
        self.address = listener.getsockname()
        config = uvicorn.Config(
            app, log_config=None, access_log=False, lifespan="off", ws="none", server_header=False,
            proxy_headers=False, timeout_keep_alive=120,
        )  # fmt: skip
        config.load()
        config.ssl = _ssl_context(tls) if tls else None
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def stop(self, grace: float) -> None:
        self._server.config.timeout_graceful_shutdown = int(grace)
        self._server.should_exit = True
        self._thread.join()
