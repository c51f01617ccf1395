"""Runs in processes of their own, to race, stop and kill. They fork from one that has imported."""

import multiprocessing
import os
import pkgutil
import resource
import signal
from concurrent.futures import ProcessPoolExecutor

from invstore.execution import backlog, driver
from invstore.runner import Runner

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(
    ["invstore.runner", "invstore.storage.migrations", "psycopg", "tests.storage.actors"]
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
    return Runner(**place).run(study, workers=1)


def run_until(place, study, step, call, number):
    """Sends itself the signal when the function named by `step` returns for the `call`th time."""
    owner, name = step.rsplit(".", 1)
    owner, calls = pkgutil.resolve_name(f"invstore.storage.{owner}"), []
    original = getattr(owner, name)

    def watched(*arguments, **options):
        result = original(*arguments, **options)
        calls.append(step)
        if len(calls) == call:
            os.kill(os.getpid(), number)
        return result

    setattr(owner, name, watched)
    run(place, study)


def run_on_a_full_disk(place, study, size):
    """No file may grow beyond the size."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    return Runner(**place).run(study, workers=1)
