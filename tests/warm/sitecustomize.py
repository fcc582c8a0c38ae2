"""Hands a run of workflow/run.py to the server beside this file, whose libraries are loaded.

Python runs this file at start-up, since the tests put its folder on PYTHONPATH.
"""

import json
import os
import socket
import sys

VARIABLE = "KLUEFLOW_TEST_SERVER"
# Libraries read these as they load, so a process with other values must load its own.
READ_ON_IMPORT = ("HF_", "TRANSFORMERS_", "CUDA_", "LC_", "LANG", "PYTHON", "HOME", "XDG_")


def setting(environment):
    watched = {k: v for k, v in environment.items() if k.startswith(READ_ON_IMPORT)}
    return [sys.prefix, os.getuid(), watched]


def hand_over(address):
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b"."], [0, 1, 2])
        request = [os.getcwd(), dict(os.environ), sys.argv]
        server.sendall(json.dumps(request).encode() + b"\n")
        os._exit((server.recv(1) or b"\x01")[0])


if sys.argv[0] == "workflow/run.py" and VARIABLE in os.environ:
    address, wanted = json.loads(os.environ[VARIABLE])
    if setting(os.environ) == wanted:
        hand_over(address)
