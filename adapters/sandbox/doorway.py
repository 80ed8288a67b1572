"""The first program in a sandbox. It opens the gateway's ports there, hands the sockets out, and becomes the command.

A socket stays in the network namespace where it was made, so the daemon can then accept on it with no relay.
This runs before every command, so it imports only what is built into the interpreter.
"""

import _socket
import posix
import sys


def main(channel_number: str, ports: str, *command: str) -> None:
    listeners = [_socket.socket() for _ in ports.split(",")]
    for listener, port in zip(listeners, ports.split(","), strict=True):
        listener.bind(("127.0.0.1", int(port)))
        listener.listen(1024)
    descriptors = b"".join(listener.fileno().to_bytes(4, sys.byteorder) for listener in listeners)
    channel = _socket.socket(fileno=int(channel_number))
    channel.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)])
    channel.close()
    # Python ignores these, and the command would inherit that.
    signals = __import__("_signal")
    for number in (signals.SIGPIPE, signals.SIGXFSZ):
        signals.signal(number, signals.SIG_DFL)
    posix.execv(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
