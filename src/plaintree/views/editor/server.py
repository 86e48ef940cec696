"""Serve the editor to one user, on this machine only."""

import logging
import secrets
import threading
import webbrowser
from collections.abc import Callable
from time import sleep
from typing import Any

from flask import Flask, Response, abort, request
from werkzeug.serving import make_server

from plaintree.errors import PlaintreeError
from plaintree.views.editor.session import Session, choice, node_panel
from plaintree.views.nodes import target_names
from plaintree.views.report.page import TEMPLATES

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "script-src 'unsafe-inline'; connect-src 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def make_app(session: Session, token: str) -> Flask:
    app, lock = Flask(__name__, static_folder=None), threading.Lock()

    @app.before_request
    def admit() -> None:
        """Another site could send requests here, or point a name of its own at this address."""
        port, host = request.environ["SERVER_PORT"], request.headers.get("Host")
        is_local = host in (f"127.0.0.1:{port}", f"localhost:{port}")
        has_token = secrets.compare_digest(request.args.get("token", "").encode(), token.encode())
        if not (is_local and has_token and request.origin in (None, f"http://{host}")):
            abort(403, "Open the address that `plaintree edit` printed, with its token.")

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(PlaintreeError)
    @app.errorhandler(OSError)
    def refuse(error: Exception) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 400

    @app.get("/")
    def page() -> str:
        template = TEMPLATES.get_template("editor/editor.html")
        return template.render(target=target_names(session.model), session=session)

    @app.post("/<any(state, node, split, collapse, regrow, grow, undo, redo, save):action>")
    def act(action: str) -> dict[str, Any]:
        asked = request.get_json()
        version, open_paths = asked.pop("version", None), set(asked.pop("open", ()))
        with lock:
            if action == "state":
                return session.state(open_paths)
            if version != session.version:
                raise PlaintreeError("The tree was changed in another tab. Reload this one.")
            node = asked.pop("node", 0)
            if action == "node":
                return node_panel(session.model, session.rows, node)
            chosen = choice(session.rows, **asked) if action == "split" else {}
            return {"message": session.apply(action, node, **chosen), **session.state(open_paths)}

    return app


def serve(session: Session, opens_browser: bool, tell: Callable[[str], None]) -> None:
    """Until Ctrl-C. With unsaved edits, the first one only warns."""
    token = secrets.token_urlsafe()
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # its lines would hold the token
    server = make_server("127.0.0.1", 0, make_app(session, token), threaded=True)
    address = f"http://127.0.0.1:{server.port}/?token={token}"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    warned_at = None
    tell(f"Edit the tree at {address} and press Ctrl-C here when you are done.")
    if opens_browser:  # a text browser would block
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    while True:
        try:
            sleep(60)
        except KeyboardInterrupt:
            if not session.has_unsaved_edits or warned_at == session.version:
                return server.shutdown()
            warned_at = session.version
            tell("There are unsaved edits. Save them in the page, or press Ctrl-C again to stop.")
