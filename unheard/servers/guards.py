"""What every request and socket must pass before it reaches a server of ours."""

import base64
import secrets
from collections.abc import Sequence

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

# The report's charts are drawn with style attributes, so inline styles must be allowed.
_PRIVATE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
}


def for_own_pages(app: ASGIApp, hosts: Sequence[str] | None) -> ASGIApp:
    """Answers 403 to whatever a browser sends on behalf of another site.

    `hosts` keeps out sites that point their own name at this machine. Behind a password that is
    no use to them, so None allows any name.
    """
    refusal = PlainTextResponse("Requests from other sites are refused.", 403)
    inner = TrustedHostMiddleware(app, hosts) if hosts else app

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await app(scope, receive, send)
        if _is_foreign(Headers(scope=scope), hosts):
            # A socket that is closed before it is accepted gets a 403 too.
            answer = refusal if scope["type"] == "http" else WebSocketClose()
            return await answer(scope, receive, send)
        # Under any name but localhost, MLflow would take its own pages for another site's.
        scope["headers"] = [pair for pair in scope["headers"] if pair[0] != b"origin"]
        return await inner(scope, receive, send)

    return guarded


def with_password(app: ASGIApp, auth: str) -> ASGIApp:
    expected = b"Basic " + base64.b64encode(auth.encode())
    refusal = PlainTextResponse("Sign in.", 401, {"WWW-Authenticate": 'Basic realm="unheard"'})

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        given = dict(scope.get("headers", [])).get(b"authorization", b"")
        allowed = scope["type"] == "lifespan" or secrets.compare_digest(given, expected)
        await (app if allowed else refusal)(scope, receive, send)

    return guarded


def kept_private(app: ASGIApp) -> ASGIApp:
    """Tells the browser to run, fetch, keep and pass on nothing of any answer."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_PRIVATE_HEADERS)
            await send(message)

        await app(scope, receive, send_with_headers)

    return guarded


def _is_foreign(headers: Headers, hosts: Sequence[str] | None) -> bool:
    site = headers.get("sec-fetch-site")
    if (origin := headers.get("origin")) is None:
        # Images, scripts and frames carry no origin. Only a link may lead here from elsewhere.
        return site in ("cross-site", "same-site") and headers.get("sec-fetch-dest") != "document"
    place = origin.partition("://")[2]
    if hosts:
        return place != headers.get("host") or place.rsplit(":", 1)[0] not in hosts
    # A proxy may have changed the host. No page can set the other two headers.
    return site != "same-origin" and place not in map(headers.get, ("host", "x-forwarded-host"))
