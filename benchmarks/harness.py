"""What every benchmark shares. Each is a function that takes a `Bench` and yields `Figure`s."""

import multiprocessing
import operator
import pkgutil
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property

import uvloop

PATIENCE_S = 300
_RELATIONS = {"≤": operator.le, "<": operator.lt, "≥": operator.ge, ">": operator.gt}


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    target: tuple[str, float] | None = None
    """Such as `("≤", 100)`."""
    detail: str = ""

    @property
    def met(self):
        return self.target and _RELATIONS[self.target[0]](self.value, self.target[1])


class Bench(ExitStack):
    """One run: its size, and a PostgreSQL server that starts when it is first needed."""

    def __init__(self, quick):
        super().__init__()
        self.quick = quick

    def size(self, full, quick):
        return quick if self.quick else full

    @cached_property
    def postgres(self):
        from tests.support.postgres import Postgres

        return self.enter_context(Postgres())

    @contextmanager
    def database(self):
        url = self.postgres.create_database()
        yield url
        self.postgres.drop_database(url)  # after a failure, it goes with the server


def check(found, expected):
    if found != expected:
        raise AssertionError(f"Expected {expected!r:.300}, and got {found!r:.300}.")


def check_has(answer, sign):
    if sign not in str(answer):
        raise AssertionError(f"Expected {sign!r} in {answer!s:.1000}.")


def timed(function, *arguments, **keywords):
    """The seconds that a call takes, and what it returns."""
    began = time.perf_counter()
    answer = function(*arguments, **keywords)
    return time.perf_counter() - began, answer


async def awaited(work):
    began = time.perf_counter()
    answer = await work
    return time.perf_counter() - began, answer


def until(condition):
    give_up_at = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > give_up_at:
            raise TimeoutError(f"Nothing came of waiting for {PATIENCE_S} s.")
        time.sleep(0.005)


def apart(function, *arguments):
    """Run a coroutine function in a new process, whose peak memory is its own."""
    name = f"{function.__module__}:{function.__name__}"
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_run, name, arguments).result()


def _run(name, arguments):
    return uvloop.run(pkgutil.resolve_name(name)(*arguments))
