"""A TCP server for the tests of forwards. The first line of each connection says what to do with it."""
import hashlib, socket, sys, threading

CHUNK = bytes(range(256)) * 256
flooded = 0
released = threading.Event()


def serve(connection):
    global flooded
    with connection, connection.makefile("rb") as reader:
        verb = reader.readline().decode().strip()
        if verb == "echo":
            while data := reader.read1(65536):
                connection.sendall(data)
        elif verb in ("digest", "digest later"):
            if verb == "digest later":
                released.wait()
            connection.sendall(hashlib.sha256(reader.read()).hexdigest().encode())
        elif verb == "release":
            released.set()
        elif verb == "speak first":
            connection.sendall(b"hello")
            connection.shutdown(socket.SHUT_WR)
            print("heard", reader.read().decode(), flush=True)
        elif verb == "flood":
            flooded = 0
            for _ in range(1024):
                connection.sendall(CHUNK)
                flooded += len(CHUNK)
        elif verb == "flooded":
            connection.sendall(str(flooded).encode())


def serve_quietly(connection):
    try:
        serve(connection)
    except OSError:
        pass


address = sys.argv[1]
family = socket.AF_INET6 if ":" in address else socket.AF_INET
listener = socket.create_server((address, int(sys.argv[2])), family=family, backlog=512)
print("listening on", listener.getsockname()[1], "now", flush=True)
while True:
    threading.Thread(target=serve_quietly, args=(listener.accept()[0],), daemon=True).start()
