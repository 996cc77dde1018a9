"""Tasks that use the server as both broker and result store."""

import os
import time

from celery import Celery, Task

app = Celery("tasks", broker=os.environ["REDIS_URL"], backend=os.environ["REDIS_URL"])
app.conf.task_acks_late = True


@app.task
def square(n: int) -> int:
    return n * n


@app.task
def total(numbers: list[int]) -> int:
    return sum(numbers)


@app.task
def clock() -> float:
    return time.time()


@app.task(bind=True, max_retries=2, default_retry_delay=0.1)
def flaky(task: Task, failures: int) -> int:
    if task.request.retries < failures:
        raise task.retry(exc=ValueError("not yet"))
    return task.request.retries
