"""Refuse connections that would leave this machine. Python loads this file when it is on PYTHONPATH."""

import sys

LOOPBACK = {None, "", "localhost", "127.0.0.1", "::1"}


def refuse_outside(event, args):
    if event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        host = args[1][0]
    elif event == "socket.getaddrinfo":
        host = args[0]
    else:
        return
    if (host.decode() if isinstance(host, bytes) else host) not in LOOPBACK:
        raise ConnectionRefusedError(f"The tests refuse a connection to {host}.")


sys.addaudithook(refuse_outside)
