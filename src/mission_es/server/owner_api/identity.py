"""The routes for who the caller is, the panel's login, and the removal of an owner."""

from fastapi import Request
from typing_extensions import TypedDict

from mission_es.domain.commands import LOCAL_OWNER
from mission_es.domain.refusal import Refusal
from mission_es.server.owner_api.dependencies import Operator, Reader, TheAccess, TheEngine
from mission_es.server.owner_api.keys import LIFETIME_S, Role, digest, new_secret
from mission_es.server.owner_api.mission_request import Choices, choices
from mission_es.server.owner_api.routing import Json, Ok, api_router
from mission_es.server.worker_api.problems import bearer

router = api_router("access", "/v1")


class Me(TypedDict):
    name: str
    role: Role
    may_write: bool
    sees_all: bool
    choices: Choices


class LoginLink(TypedDict):
    url: str
    expires_in_s: int


class Login(TypedDict):
    csrf_token: str


class RemovedOwner(TypedDict):
    name: str
    deleted: list[str]
    """The ids of the missions that were deleted with the owner."""


@router.get("/me")
async def me(caller: Reader, engine: TheEngine) -> Json[Me]:
    """Who you are, and what you may choose when you start a mission."""
    return Json(
        {
            "name": caller.name,
            "role": caller.role,
            "may_write": caller.may_write,
            "sees_all": caller.owner is None,
            "choices": choices(caller, engine.settings),
        }
    )


@router.post("/login/links", status_code=201)
async def link(
    caller: Reader, access: TheAccess, engine: TheEngine, request: Request
) -> Json[LoginLink]:
    """A link that logs one browser in to the panel as you."""
    if caller.key and caller.key.kind == "login":
        raise Refusal("no-authority", "A login can't make another; run `mission panel`.")
    url = next(iter(engine.settings.public_urls), f"http://{request.headers['host']}")
    return Json({"url": access.link(caller, url), "expires_in_s": LIFETIME_S["link"]}, 201)


@router.post("/login")
async def log_in(access: TheAccess, request: Request) -> Json[Login]:
    """Trade a link's code or an owner's token, sent as the bearer, for the panel's cookie.

    With the cookie, a request that changes something also needs `csrf_token` as `X-CSRF-Token`.
    """
    key = access.keys.find(bearer(request), "link", "token")
    if key is None or (key.kind == "link" and not access.keys.discard(key)):
        raise Refusal(
            "unauthenticated",
            "This link or token is unknown, used or too old; `mission panel` gives a new link.",
        )
    csrf, token = new_secret(), key.digest if key.kind == "token" else key.token
    secret, _ = access.keys.issue("login", key.owner, key.role, token, digest(csrf))
    response = Json(Login(csrf_token=csrf))
    response.set_cookie(
        access.cookie,
        secret,
        max_age=LIFETIME_S["login"],
        path=router.prefix,
        secure=request.headers.get("origin", "").startswith("https:"),
        httponly=True,
        samesite="strict",
    )
    return response


@router.delete("/login")
async def log_out(caller: Reader, access: TheAccess) -> Json[Ok]:
    """End the login that this request's cookie stands for."""
    if caller.key and caller.key.kind == "login":
        access.keys.discard(caller.key)
    response = Json(Ok(ok=True))
    response.delete_cookie(access.cookie, path=router.prefix)
    return response


@router.delete("/owners/{name}")
async def remove_owner(
    name: str, caller: Operator, access: TheAccess, engine: TheEngine
) -> Json[RemovedOwner]:
    """End an owner's tokens, and cancel and delete their missions. The operator's alone."""
    if name == LOCAL_OWNER:
        raise Refusal("bad-input", f"{name} is the operator, and can't be removed.")
    keys = [key for key in access.keys.all() if key.owner == name]
    if not keys:
        raise Refusal("not-found", f"There is no owner {name!r:.80}; see `mission owners list`.")
    # The tokens stay on record until the missions are gone, so that this can be tried again.
    for key in keys:
        access.keys.revoke(key)
    missions = await engine.missions(owner=name, archived=True)
    await engine.remove_owner(name)
    for key in keys:
        access.keys.discard(key)
    return Json({"name": name, "deleted": [mission["id"] for mission in missions]})
