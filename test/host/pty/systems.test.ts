/** What other systems rely on, as far as it runs on Linux. */
import { expect, spyOn, test } from "bun:test";
import { readlinkSync } from "node:fs";
import { parseCommand, parseKernelRows } from "../../../src/host/pty/darwin.ts";
import { loadPtyDriver } from "../../../src/host/pty/driver.ts";
import * as posix from "../../../src/host/pty/posix.ts";
import { startProgram } from "./program.ts";

/** Lays out Darwin's `struct kinfo_proc` by the C rules, with the fields between those that matter left opaque. */
const KINFO_PROC = `
import ctypes as c, json, sys
class Row(c.Structure):
    _fields_ = [("seconds", c.c_long), ("micros", c.c_int), ("vmspace", c.c_void_p), ("sigacts", c.c_void_p),
        ("flag", c.c_int), ("stat", c.c_byte), ("pid", c.c_int), ("rest_of_proc", c.c_char * 252),
        ("paddr", c.c_void_p), ("sess", c.c_void_p), ("pcred", c.c_char * 104), ("ucred", c.c_int * 19),
        ("vm", c.c_long * 8), ("ppid", c.c_int), ("pgid", c.c_int), ("jobc", c.c_short), ("tdev", c.c_int),
        ("tpgid", c.c_int), ("tsess", c.c_void_p), ("wmesg", c.c_char * 8), ("xsize", c.c_int), ("text", c.c_short * 3),
        ("eflag", c.c_int), ("login", c.c_char * 12), ("spare", c.c_int * 4)]
for row in json.loads(sys.argv[1]): sys.stdout.buffer.write(bytes(Row(**row)))
`;

test("macOS's process rows are read without zombies, and a table of another layout is refused", () => {
  const own = { pid: process.pid, stat: 2, ppid: 7, pgid: 8, jobc: 1, tdev: -1, tpgid: 9, seconds: 2 ** 32, micros: 5 };
  const table = Bun.spawnSync(["python3", "-c", KINFO_PROC, JSON.stringify([{ pid: 3, stat: 5 }, own])]).stdout;

  expect(parseKernelRows(table)).toEqual([
    { pid: process.pid, parent: 7, group: 8, foreground: 9, asleep: true, started: "4294967296.5" },
  ]);
  expect(() => parseKernelRows(Buffer.concat([table, Buffer.alloc(8)]))).toThrow("unknown layout");
  expect(() => parseKernelRows(table.subarray(0, table.length / 2))).toThrow("unknown layout");
});

test("macOS's arguments keep their spaces, and are told from its variables", () => {
  const area = Buffer.from("\x04\0\0\0/bin/a b\0\0\0\0-fish\0--init-command\0source 'é x'\0\0SECRET=1\0");
  expect(parseCommand(area)).toEqual({
    argv: ["-fish", "--init-command", "source 'é x'", ""],
    variables: ["SECRET=1"],
  });
});

test("bun-pty sets the terminal's modes on the slave, since on a master macOS discards pending output", async () => {
  const devices: string[] = [];
  using _ = spyOn(posix, "enableUtf8").mockImplementation(
    (fd) => void devices.push(readlinkSync(`/proc/self/fd/${fd}`)),
  );
  await using program = startProgram(await loadPtyDriver("bun-pty"), ["/bin/cat"]);

  expect(devices).toEqual([readlinkSync(`/proc/${program.pty.pid}/fd/0`)]);
});

test("the libc driver takes glibc and refuses musl", () => {
  const [musl] = new Bun.Glob("/lib/ld-musl-*.so.1").scanSync({ onlyFiles: false });

  expect(() => posix.requireGlibc()).not.toThrow();
  expect(() => posix.requireGlibc(musl)).toThrow("it needs glibc");
});
