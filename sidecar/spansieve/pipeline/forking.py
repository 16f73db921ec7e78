"""Where workers come from: a process that has imported the heavy libraries once, and never runs gRPC.

Forking the main process under traffic can hang, and a fresh interpreter takes seconds for each worker.
"""

import multiprocessing
import multiprocessing.forkserver

CONTEXT = multiprocessing.get_context("forkserver")


def warm_up() -> None:
    """Returns at once. Called early, the imports run beside the main process's own."""
    CONTEXT.set_forkserver_preload(["spansieve.pipeline.worker"])
    multiprocessing.forkserver.ensure_running()
