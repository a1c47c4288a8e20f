/** The system calls that lead past namespaces, as a filter in the kernel's BPF. */

/** `refused` are add_key, request_key and keyctl, which share the user's keyring, and io_uring_setup, whose calls pass no filter. */
const CALLS = {
  x64: { arch: 0xc000003e, ioctl: 16, socket: 41, refused: [248, 249, 250, 425] },
  arm64: { arch: 0xc00000b7, ioctl: 29, socket: 198, refused: [217, 218, 219, 425] },
};
/** TIOCSTI and TIOCLINUX type into a terminal. */
const REFUSED_IOCTLS = [0x5412, 0x541c];
/** It reaches a virtual machine's host, whatever the network namespace. */
const AF_VSOCK = 40;
/** Calls from here on are x32's, which would have other numbers. */
const FOREIGN_CALLS = 0x40000000;
const FIELDS = { call: 0, arch: 4, first: 16, second: 24 };
const [LOAD, IF_EQUAL, IF_AT_LEAST, RETURN] = [0x20, 0x15, 0x35, 0x06];
const [ALLOW, EPERM] = [0x7fff0000, 0x00050001];

/** The two jumps count the instructions to skip if the test holds, and if it does not. */
type Instruction = [code: number, value: number, holds?: number, fails?: number];

export function seccompFilter(): Uint8Array {
  const { arch, ioctl, socket, refused } = CALLS[process.arch as keyof typeof CALLS];
  const refuse: Instruction = [RETURN, EPERM];
  const refuseIf = (value: number, test = IF_EQUAL): Instruction[] => [[test, value, 0, 1], refuse];
  const byArgument = (call: number, field: number, values: number[]): Instruction[] => [
    [IF_EQUAL, call, 0, 2 * values.length + 2],
    [LOAD, field],
    ...values.flatMap((value) => refuseIf(value)),
    [RETURN, ALLOW],
  ];
  const program: Instruction[] = [
    [LOAD, FIELDS.arch],
    [IF_EQUAL, arch, 1, 0],
    refuse,
    [LOAD, FIELDS.call],
    ...refuseIf(FOREIGN_CALLS, IF_AT_LEAST),
    ...refused.flatMap((call) => refuseIf(call)),
    ...byArgument(ioctl, FIELDS.second, REFUSED_IOCTLS),
    ...byArgument(socket, FIELDS.first, [AF_VSOCK]),
    [RETURN, ALLOW],
  ];
  const words = program.flatMap(([code, value, holds = 0, fails = 0]) => [code | (holds << 16) | (fails << 24), value]);
  return new Uint8Array(Uint32Array.from(words).buffer);
}
