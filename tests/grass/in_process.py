"""A `geoboost` command that runs in the test's own process. Starting it anew takes longer than most tools' work."""

import shlex
import sys
from contextlib import chdir, contextmanager
from multiprocessing.connection import Client, Listener
from threading import Thread
from traceback import format_exception

from click.testing import CliRunner

from geoboost.cli import main

_CLIENT = """
import os, sys
from multiprocessing.connection import Client
with Client(sys.argv[1]) as connection:
    connection.send((os.getcwd(), sys.argv[2:]))
    stdout, stderr, status = connection.recv()
sys.stdout.buffer.write(stdout)
sys.stderr.buffer.write(stderr)
sys.exit(status)
"""


@contextmanager
def command_in_process(path, real_command):
    """Writes the command to `path`. `review` must get signals, so it is left to the real one."""
    with Listener(family="AF_UNIX") as listener:
        client = shlex.join([sys.executable, "-I", "-S", "-c", _CLIENT, listener.address])
        path.write_text(f'#!/bin/sh\n[ "$1" = review ] && exec {shlex.quote(real_command)} "$@"\nexec {client} "$@"\n')
        path.chmod(0o755)
        server = Thread(target=_serve, args=[listener], daemon=True)
        server.start()
        yield path
        with Client(listener.address) as connection:
            connection.send(None)
        server.join()


def _serve(listener):
    while True:
        with listener.accept() as connection:
            request = connection.recv()
            if request is None:
                return
            connection.send(_run(*request))


def _run(folder, arguments):
    with chdir(folder):
        done = CliRunner().invoke(main, arguments, prog_name="geoboost")
    stderr = done.stderr_bytes
    if isinstance(done.exception, Exception):
        stderr += "".join(format_exception(done.exception)).encode()
    return done.stdout_bytes, stderr, done.exit_code
