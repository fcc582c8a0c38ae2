"""Loads the slow libraries once, and forks for each job. Loading is most of a tiny job's time.

It never imports klueflow, so each job runs its own workspace's code.
"""

import gc
import json
import os
import runpy
import select
import signal
import socket
import sys
import threading
import traceback
from importlib import import_module

LIBRARIES = (
    *("dvc.repo", "dvc.stage.cache", "dvc.parsing", "dvc.scm", "pygit2", "yaml", "jinja2"),
    *("great_expectations", "pandera.pandas", "pyarrow.parquet", "scipy.sparse", "openai"),
    *("torch", "torch._dynamo", "tokenizers", "transformers.models.bert.modeling_bert"),
    "transformers.models.auto.modeling_auto",
)


def end_with(client):
    client.recv(1)
    os.kill(os.getpid(), signal.SIGKILL)


def run_job(client):
    for number, stream in enumerate(socket.recv_fds(client, 1, 3)[1]):
        os.dup2(stream, number)
        os.close(stream)
    folder, environment, sys.argv = json.loads(client.makefile("rb").readline())
    threading.Thread(target=end_with, args=(client,), daemon=True).start()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[0] = os.path.abspath("workflow")
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as stop:
        return stop.code or 0
    except BaseException:
        traceback.print_exc()
    return 1


def serve(address):
    listener = socket.create_server(address, family=socket.AF_UNIX)
    print(flush=True)
    # As klueflow's launcher sets it, before NumPy loads.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    for name in LIBRARIES:
        import_module(name)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    # Standard input closes when the tests end.
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as client:
            if not os.fork():
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                try:
                    status = run_job(client)
                    sys.stdout.flush()
                    sys.stderr.flush()
                    client.send(bytes([status]))
                finally:
                    os._exit(0)


if __name__ == "__main__":
    serve(sys.argv[1])
