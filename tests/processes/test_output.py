import tracemalloc

import pytest

from mission_es.processes.output import Lines, OutputTail

NOISE = "".join(f"test_error_handling[{n}] passed, 0 errors\n" for n in range(3000))
TRACEBACK = """Traceback (most recent call last):
  File "job.py", line 3, in <module>
    main()
shop.OutOfStock: no widgets
"""


def tail_of(text, chunk_bytes=4096):
    lines, tail, data = Lines(), OutputTail(), text.encode()
    for start in range(0, len(data), chunk_bytes):
        tail.add(lines.feed(data[start : start + chunk_bytes]))
    tail.add(lines.feed(b""))
    return str(tail)


def test_short_output_is_kept_whole_however_it_is_chunked():
    assert tail_of("één\ntwo\r\nthree", chunk_bytes=1) == "één\ntwo\nthree"


@pytest.mark.parametrize(
    "error",
    [
        TRACEBACK,
        "main.c:3:1: error: expected ';'\n",
        "error[E0308]: mismatched types\n",
        "a.ts(1,1): error TS2304: Cannot find name\n",
        "fatal: not a git repository\n",
        "bash: line 1: pytset: command not found\n",
        "sh: 1: pytset: not found\n",
        "MemoryError\n",
        "write: No space left on device\n",
    ],
)
@pytest.mark.parametrize("noise", [NOISE, "tick\n" * 3000], ids=["wordy", "plain"])
def test_the_error_survives_thousands_of_lines_on_either_side(error, noise):
    tail = tail_of(noise + error + noise)
    assert tail.startswith(f"[3,000 lines left out]\n{error}[2,990 lines left out]\n")
    assert tail.endswith(noise.splitlines()[-1])


def test_of_many_errors_the_first_and_the_last_are_kept():
    tail = tail_of("".join(f"error: number {n}.\n" for n in range(500)) + NOISE)
    assert "number 0." in tail and "number 499." in tail and len(tail) < 2000


def test_a_repeated_error_does_not_push_out_a_different_one():
    retries = "".join(f"error: retry {n % 3}\n" for n in range(500))
    assert "fatal: disk" in tail_of(retries + "fatal: disk\n" + retries)


def test_a_huge_line_takes_little_memory_and_hides_nothing_after_it():
    lines, tail, chunk = Lines(), OutputTail(), b"x" * 65536
    tracemalloc.start()
    for _ in range(320):
        tail.add(lines.feed(chunk))
    tail.add(lines.feed(b" fatal: at the very end\nnext\n"))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2_000_000
    assert str(tail).endswith("fatal: at the very end\nnext") and len(str(tail)) < 400
