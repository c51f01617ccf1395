"""Runs in processes of their own, to race, stop and kill."""

import multiprocessing
import pkgutil
import signal
import sys
from concurrent.futures import ProcessPoolExecutor

import psutil

from invstore.execution import backlog, driver
from invstore.store import Store

# Where it can, each process forks from one that has done the imports.
CONTEXT = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
CONTEXT.set_forkserver_preload(
    [
        "invstore.store",
        "invstore.runs.running",
        "invstore.storage.migrations",
        "psycopg",
        "tests.storage.actors",
    ]
)


def pool(processes):
    return ProcessPoolExecutor(processes, CONTEXT)


def start(target, *arguments):
    process = CONTEXT.Process(target=target, args=arguments)
    process.start()
    return process


def run(place, study):
    """It commits after every configuration."""
    driver.COMMIT_SECONDS, backlog._MAX_CONFIGURATIONS = 0, 1
    return Store(**place).run(study, workers=1)


def merge(place, other):
    Store(**place).merge(other, quiet=True)


def run_until(place, study, step, call, then, action=run):
    """Calls `then` when the function named by `step` returns for the `call`th time."""
    owner, name = step.rsplit(".", 1)
    owner, calls = pkgutil.resolve_name(owner), []
    original = getattr(owner, name)

    def watched(*arguments, **options):
        result = original(*arguments, **options)
        calls.append(step)
        if len(calls) == call:
            then()
        return result

    setattr(owner, name, watched)
    action(place, study)


def die():
    psutil.Process().kill()


def pause(barrier):
    """From one meeting at the barrier to the next."""
    barrier.wait()
    barrier.wait()


def was_killed(process):
    process.join()
    return process.exitcode not in (0, 1)


def run_on_a_full_disk(place, study, size):
    """No file may grow beyond the size."""
    import resource

    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    return Store(**place).run(study, workers=1)
