"""The page and its static files. They hold no data, so they need no token."""

from pathlib import Path

from fastapi import APIRouter, Response

from mission_es.domain.refusal import Refusal

router = APIRouter(include_in_schema=False)

_STATIC = Path(__file__).with_name("static")
_MEDIA = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_FILES = {
    file.relative_to(_STATIC).as_posix(): file
    for file in sorted(_STATIC.rglob("*"))
    if file.suffix in _MEDIA
}
_LINKS = {".js": "modulepreload", ".css": "stylesheet"}


@router.get("/")
async def page() -> Response:
    """It names every module, so that the browser asks for them all at once."""
    links = "\n".join(
        f'<link rel="{_LINKS[file.suffix]}" href="/panel/{name}">'
        for name, file in _FILES.items()
        if file.suffix in _LINKS
    )
    html = (_STATIC / "index.html").read_text("utf-8").replace("<!-- links -->", links)
    return Response(html, media_type="text/html")


@router.get("/panel/{name:path}")
async def static(name: str) -> Response:
    if (file := _FILES.get(name)) is None:
        raise Refusal("not-found", "The panel has no such file.")
    return Response(file.read_bytes(), media_type=_MEDIA[file.suffix])
