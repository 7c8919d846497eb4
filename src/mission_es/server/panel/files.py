"""The page and its static files. They hold no data, so they need no token."""

from functools import cache
from hashlib import sha256
from pathlib import Path, PurePosixPath

from fastapi import APIRouter, Response

from mission_es.domain.refusal import Refusal

router = APIRouter(include_in_schema=False)

_STATIC = Path(__file__).with_name("static")
_MEDIA = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_LINKS = {".js": "modulepreload", ".css": "stylesheet", ".svg": "icon"}
_KEEP = {"Cache-Control": "max-age=31536000, immutable"}


@cache
def _files() -> dict[PurePosixPath, bytes]:
    """They are served under a digest of them all, so a browser may keep them for good."""
    found = {
        file.relative_to(_STATIC).as_posix(): file.read_bytes()
        for file in sorted(_STATIC.rglob("*"))
        if file.suffix in _MEDIA
    }
    digest = sha256(b"".join(found.values())).hexdigest()[:12]
    return {PurePosixPath(digest, name): content for name, content in found.items()}


@router.get("/")
async def page() -> Response:
    """It names every module, so that the browser asks for them all at once."""
    links = "\n".join(
        f'<script type="module" src="/panel/{name}"></script>'
        if name.name == "main.js"
        else f'<link rel="{_LINKS[name.suffix]}" href="/panel/{name}">'
        for name in _files()
    )
    html = (_STATIC / "index.html").read_text("utf-8").replace("<!-- files -->", links)
    return Response(html, media_type="text/html")


@router.get("/panel/{name:path}")
async def static(name: str) -> Response:
    if (path := PurePosixPath(name)) not in _files():
        raise Refusal("not-found", "The panel has no such file; load the page again.")
    return Response(_files()[path], headers=_KEEP, media_type=_MEDIA[path.suffix])
