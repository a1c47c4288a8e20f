import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { withSoundSignature } from "../../scripts/lib/signature.ts";

/** Small files from Apple's and Microsoft's linkers. Only the arm64 one is signed. */
const library = (name: string) =>
  readFileSync(join(import.meta.dir, "../../node_modules/bun-pty/rust-pty/target/release", name));

test.each(["librust_pty_arm64.dylib", "librust_pty.dylib", "rust_pty.dll", "librust_pty.so"])(
  "%s is shipped as it is",
  (name) => {
    const file = library(name);
    expect(withSoundSignature(file)).toBe(file);
  },
);

test.each([5000, 483_983])("an arm64 file whose byte %d was changed after signing is refused", (at) => {
  const file = library("librust_pty_arm64.dylib");
  file[at] ^= 1;
  expect(() => withSoundSignature(file)).toThrow("no valid signature");
});

test("an Intel file loses a signature that does not match, and nothing else", () => {
  const file = library("librust_pty_arm64.dylib");
  file.set(library("librust_pty.dylib").subarray(4, 8), 4);

  const shipped = withSoundSignature(file);

  expect([shipped.includes("fade0cc0", 0, "hex"), file.readUInt32BE(shipped.length)]).toEqual([false, 0xfade0cc0]);
  expect(shipped.subarray(4096).equals(file.subarray(4096, shipped.length))).toBe(true);
  const linkEdit = shipped.indexOf("__LINKEDIT");
  expect(shipped.readUInt32LE(linkEdit + 32) + shipped.readUInt32LE(linkEdit + 40)).toBe(shipped.length);
  expect(withSoundSignature(shipped)).toBe(shipped);
});

test("a Windows file with a certificate is refused", () => {
  const file = library("rust_pty.dll");
  const directories = file.indexOf("PE\0\0") + 24 + 112;
  file.writeUInt32LE(100, directories + 4 * 8 + 4);
  expect(() => withSoundSignature(file)).toThrow("certificate");
});
