"""Starts `stepsign` commands as forks of a process that has done their imports, which take seconds.

Each command still has its own process, folder, environment and streams. The tests of the demo,
of MCP over stdio and of what gets imported start a new interpreter.
"""

import multiprocessing
import os
import subprocess
import sys

IMPORTS = [
    "stepsign.cli",
    "stepsign.server",
    "stepsign.routes",
    "stepsign.processes.procurement",
    "stepsign.processes.travel",
    "alembic.command",
    "psycopg",
    "pytest",  # a fork imports the main module of the process that asked for it
    __name__,
]

context = multiprocessing.get_context("forkserver")
context.set_forkserver_preload(IMPORTS)


class Fork:
    """As much of `subprocess.Popen` as the tests use. The streams are appended to files.

    `setup` is called in the new process, before the command.
    """

    def __init__(self, args, cwd, env, stdout, stderr, setup=None):
        arguments = (args, cwd, env, stdout, stderr, setup)
        self._process = context.Process(target=_main, args=arguments)
        self._process.start()
        self.pid = self._process.pid
        self.kill, self.terminate = self._process.kill, self._process.terminate

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired("stepsign", timeout)
        return self.returncode


def _main(args, cwd, env, stdout, stderr, setup):
    from stepsign.cli import main

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for stream, path in ((sys.stdout, stdout), (sys.stderr, stderr)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT), stream.fileno())
    sys.argv = ["stepsign", *args]
    if setup:
        setup()
    main()
