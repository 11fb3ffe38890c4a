"""Serves one peer on an inherited socket, with the uvicorn settings of `stepsign serve`."""

import socket
import sys
from importlib import import_module

import uvicorn

module, descriptor, *arguments = sys.argv[1:]
app = import_module(f"benchmarks.peers.{module}").create_app(*arguments)
config = uvicorn.Config(app, log_config=None, access_log=False, lifespan="on")
uvicorn.Server(config).run([socket.socket(fileno=int(descriptor))])
