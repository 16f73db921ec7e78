"""Enough of ClickHouse's HTTP interface, over embedded ClickHouse, to test the sidecar's server path.

PUT /NAME arms one fault for the next insert into otel_traces:
  commit-then-hang  stores the rows and never answers
  hang-then-commit  stores them only after the client has given up and asked again
  commit-then-close stores the rows and closes the connection
These hold from then on:
  slow-mutations    each starts 4 s late, and its statement's connection closes unanswered
  deny-mutations    the user lacks the right to delete
"""

import base64
import re
import ssl
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import chdb
import lz4.frame

CREDENTIALS = "Basic " + base64.b64encode(b"tester:open@sesame").decode()
SETTINGS = ("readonly", "max_memory_usage", "max_partitions_per_insert_block", "mutations_sync")
ENGINE = chdb.connect("clickhouse-server")
running = set()
faults = []
asked_again = threading.Event()
lasting = set()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", headers=()):
        self.send_response(status)
        for name, value in (*headers, ("Content-Length", len(body)), ("X-ClickHouse-Timezone", "UTC")):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def fail(self, status, message):
        code = re.search(r"Code: (\d+)", message)
        self.answer(status, message.encode(), [("X-ClickHouse-Exception-Code", code[1] if code else "0")])

    def body(self):
        if "chunked" not in self.headers.get("Transfer-Encoding", ""):
            data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        else:
            data = b""
            while size := int(self.rfile.readline(), 16):
                data += self.rfile.read(size + 2)[:-2]
            self.rfile.readline()
        if self.headers.get("Content-Encoding") != "lz4":
            return data
        with tempfile.TemporaryFile() as frames:
            frames.write(data)
            frames.seek(0)
            return lz4.frame.open(frames).read()

    def do_PUT(self):
        (lasting.add if self.path.endswith("-mutations") else faults.append)(self.path[1:])
        self.answer(200)

    def do_POST(self):
        options, body = dict(parse_qsl(urlsplit(self.path).query)), self.body()
        query_id = options.get("query_id") or object()
        if self.headers.get("Authorization") != CREDENTIALS:
            return self.fail(403, "Code: 516. DB::Exception: Authentication failed. (AUTHENTICATION_FAILED)")
        if query_id in running:
            asked_again.set()
            return self.fail(500, "Code: 216. DB::Exception: Already running. (QUERY_WITH_SAME_ID_IS_ALREADY_RUNNING)")
        mutation = re.match(rb"ALTER TABLE (\S+)\s+DELETE", body)
        if mutation and "deny-mutations" in lasting:
            return self.fail(403, "Code: 497. DB::Exception: Not enough privileges. (ACCESS_DENIED)")
        if mutation and "slow-mutations" in lasting:
            execute(b"SYSTEM STOP MERGES " + mutation[1], {})
            threading.Timer(4, execute, (b"SYSTEM START MERGES " + mutation[1], {})).start()
            execute(body, options)
            self.close_connection = True
            return None
        fault = faults.pop() if faults and re.match(rb"INSERT INTO \S*otel_traces`? ", body) else None
        running.add(query_id)
        try:
            if fault == "hang-then-commit":
                asked_again.wait(60)
            result = execute(options.get("query", "").encode() + body, options)
        except RuntimeError as error:
            return self.fail(500, str(error))
        finally:
            running.discard(query_id)
        if fault:
            self.close_connection = True
            return fault == "commit-then-close" or self.rfile.read(1)
        return self.answer(200, result)


def execute(sql, options):
    session = chdb.connect("clickhouse-server")
    try:
        if "database" in options:
            session.query(f"USE `{options['database']}`")
        if settings := [f"{name} = {options[name]}" for name in SETTINGS if name in options]:
            session.query(f"SET {', '.join(settings)}")
        if insert := re.match(rb"(INSERT INTO .*?) FORMAT Native\n", sql):
            with tempfile.NamedTemporaryFile(dir=".") as data:
                data.write(sql[insert.end() :])
                data.flush()
                return session.query(f"{insert[1].decode()} FROM INFILE '{data.name}' FORMAT Native").bytes()
        stated = re.search(rb"\bFORMAT (\w+)\s*$", sql)
        parameters = {
            name.removeprefix("param_"): value for name, value in options.items() if name.startswith("param_")
        }
        return session.query(sql.decode(), stated[1].decode() if stated else "TSV", params=parameters).bytes()
    finally:
        session.close()


server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
if certificate := sys.argv[2:]:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*certificate)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
print("listening", flush=True)
server.serve_forever()
