"""Runs plain, failing and delayed tasks through a Celery worker, and fails unless each ends as it should."""

import subprocess
import sys
import time

from celery import chord
from tasks import app, clock, flaky, square, total

PATIENCE = 60


def expect(got: object, want: object) -> None:
    if got != want:
        raise AssertionError(f"got {got!r}, want {want!r}")


def check_tasks() -> None:
    expect(square.apply_async((7,), priority=6).get(PATIENCE), 49)
    expect((square.s(2) | square.s())().get(PATIENCE), 16)
    expect(chord(square.s(n) for n in range(50))(total.s()).get(PATIENCE), 40425)

    expect(flaky.delay(2).get(PATIENCE), 2)
    broken = flaky.delay(9)
    expect(repr(broken.get(PATIENCE, propagate=False)), "ValueError('not yet')")
    expect(broken.state, "FAILURE")

    due = time.time() + 1
    expect(clock.apply_async(countdown=1).get(PATIENCE) >= due, True)

    expect(app.control.ping(limit=1, timeout=PATIENCE), [{"celery@test": {"ok": "pong"}}])


def main() -> None:
    command = "-B -m celery --app tasks worker --concurrency 2 --hostname test --without-mingle"
    with subprocess.Popen([sys.executable, *command.split()]) as worker:
        try:
            check_tasks()
        finally:
            worker.terminate()


if __name__ == "__main__":
    main()
