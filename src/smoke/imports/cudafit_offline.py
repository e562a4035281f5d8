"""Keeps imported code from downloading. A container has no network anyway, but --local does."""

import errno
import os
import re
import socket
import subprocess
from typing import Callable

DOWNLOADER = re.compile(
    r"(^|[\s/;&|(])(wget|curl|aria2c|gdown|gsutil|(git|git-lfs) +(clone|pull|fetch|submodule)"
    r"|(pip[\d.]*|conda|mim|apt|apt-get|hf|huggingface-cli) +(-\S+ +)*(install|download))(\s|$)"
)


def guard(owner: object, name: str, is_refused: Callable[..., object]) -> None:
    original = getattr(owner, name)

    def guarded(*args: object, **keywords: object) -> object:
        if is_refused(*args, **keywords):
            raise OSError(errno.ENETUNREACH, "Network is unreachable while imports are checked")
        return original(*args, **keywords)

    setattr(owner, name, guarded)


def is_internet(connection: socket.socket, *_: object) -> bool:
    return connection.family in (socket.AF_INET, socket.AF_INET6)


def is_remote(host: object = None, *_: object, **__: object) -> bool:
    return host not in (None, "", "localhost", "127.0.0.1", "0.0.0.0", "::1", socket.gethostname())


def downloads(command: object) -> bool:
    words = command if isinstance(command, (list, tuple)) else [command]
    return bool(DOWNLOADER.search(" ".join(map(str, words))))


def block_network() -> None:
    for method in ("connect", "connect_ex", "sendto"):
        guard(socket.socket, method, is_internet)
    for function in ("getaddrinfo", "gethostbyname"):
        guard(socket, function, is_remote)
    guard(os, "system", downloads)
    guard(subprocess.Popen, "__init__", lambda _, args=None, *__, **___: downloads(args))
