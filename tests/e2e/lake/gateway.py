"""A gateway before the real REST catalog, which checks nothing itself. It wants a token and a prefix of its own."""

import json
from urllib.parse import parse_qsl, urlsplit

from tests.faults.relay import Relay, Response

PREFIX = "tenants/wiki"
CLIENT_ID, CLIENT_SECRET = "dyk", "throwaway+client/secret=="


class Gateway(Relay):
    """`tokens` maps each valid token to the requests that it has left. With `read_only`, no POST is allowed.

    `defaults` and `overrides` are its answer to /v1/config, and `table_config` goes with each table.
    """

    def __init__(self, rest_catalog, tls=None):
        super().__init__(rest_catalog.port, tls)
        self.tokens = {}
        self.token_lifetime = 1000
        self.read_only = False
        self.defaults = {}
        self.overrides = {"prefix": PREFIX}
        self.table_config = {}
        self.grants = []
        self.config_queries = []
        self.requests = []

    def answer(self, request):
        url = urlsplit(request.target)
        if url.path.endswith("/tokens"):
            return self.grant(request.body.decode(), url.path)
        self.requests.append(request)
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if not self.tokens.get(token):
            return error(401, f"the token {token} is not valid")
        self.tokens[token] -= 1
        if url.path == "/v1/config":
            self.config_queries.append(dict(parse_qsl(url.query)))
            return success({"defaults": self.defaults, "overrides": self.overrides})
        if not url.path.startswith(f"/v1/{PREFIX}/"):
            return error(400, "no such tenant")
        if self.read_only and request.method == "POST":
            return error(403, "this principal may only read")
        response = self.forward(request._replace(target=request.target.replace(f"{PREFIX}/", "", 1)))
        content = json.loads(response.body)
        return success(content | {"config": self.table_config}) if "metadata" in content else response

    def grant(self, body, path):
        form = dict(parse_qsl(body), path=path)
        wanted = {"grant_type": "client_credentials", "client_id": CLIENT_ID, "client_secret": CLIENT_SECRET}
        if not wanted.items() <= form.items():
            return Response(401, json.dumps({"error": "invalid_client", "error_description": body}).encode())
        self.grants.append(form)
        token = f"granted-token-{len(self.grants)}"
        self.tokens[token] = self.token_lifetime
        return success({"access_token": token, "token_type": "bearer"})


def success(content):
    return Response(200, json.dumps(content).encode())


def error(code, message):
    return Response(code, json.dumps({"error": {"code": code, "type": "Refused", "message": message}}).encode())
