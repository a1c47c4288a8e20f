/**
 * Code signatures of compiled executables. Bun appends the program to a copy of itself. For arm64 Macs it then signs
 * the result; for Intel Macs it leaves its own signature, which no longer matches, and macOS may kill such a program.
 */
const MACH_O = 0xfeedfacf;
const CPU_X64 = 0x01000007;
const HEADER = { cpu: 4, commandCount: 16, commandBytes: 20, size: 32 };
const LC_SEGMENT_64 = 0x19;
const LC_CODE_SIGNATURE = 0x1d;
const SEGMENT = { name: 8, offset: 40, size: 48 };
const CODE_DIRECTORY = 0xfade0c02;
const DIRECTORY = { hashes: 16, pages: 28, limit: 32, hashBytes: 36, hashType: 37, pageShift: 39 };
const HASHES: Record<number, "sha1" | "sha256"> = { 1: "sha1", 2: "sha256" };
/** From a 64-bit PE file's "PE" mark to the size of its certificate table. */
const PE_CERTIFICATE_SIZE = 172;

/** Returns the executable as it may be shipped. Throws if its signature is broken and it cannot do without one. */
export function withSoundSignature(file: Buffer): Buffer {
  if (file.toString("latin1", 0, 2) === "MZ") {
    if (file.readUInt32LE(file.readUInt32LE(0x3c) + PE_CERTIFICATE_SIZE) === 0) return file;
    throw new Error("The Windows executable still has Bun's certificate, which no longer matches it.");
  }
  if (file.readUInt32LE(0) !== MACH_O) return file;
  const signature = loadCommands(file).find((at) => file.readUInt32LE(at) === LC_CODE_SIGNATURE);
  if (signature !== undefined && matches(file, file.readUInt32LE(signature + 8))) return file;
  if (file.readUInt32LE(HEADER.cpu) !== CPU_X64)
    throw new Error("The arm64 executable has no valid signature, so macOS would not run it.");
  return signature === undefined ? file : unsigned(file, signature);
}

function loadCommands(file: Buffer): number[] {
  const offsets: number[] = [];
  for (let at = HEADER.size; offsets.length < file.readUInt32LE(HEADER.commandCount); at += file.readUInt32LE(at + 4))
    offsets.push(at);
  return offsets;
}

/** Whether each code directory covers all that comes before the signature, with the right hash for each page. */
function matches(file: Buffer, start: number): boolean {
  const blobs = Array.from(
    { length: file.readUInt32BE(start + 8) },
    (_, index) => start + file.readUInt32BE(start + 16 + 8 * index),
  );
  const directories = blobs.map((at) => file.subarray(at)).filter((blob) => blob.readUInt32BE(0) === CODE_DIRECTORY);
  const covers = (directory: Buffer): boolean => {
    const algorithm = HASHES[directory.readUInt8(DIRECTORY.hashType)];
    const [hashBytes, pageBytes] = [
      directory.readUInt8(DIRECTORY.hashBytes),
      2 ** directory.readUInt8(DIRECTORY.pageShift),
    ];
    if (!algorithm || directory.readUInt32BE(DIRECTORY.limit) !== start) return false;
    const hashes = Array.from({ length: Math.ceil(start / pageBytes) }, (_, page) =>
      Bun.CryptoHasher.hash(algorithm, file.subarray(page * pageBytes, Math.min((page + 1) * pageBytes, start))),
    );
    const stated = directory.subarray(directory.readUInt32BE(DIRECTORY.hashes));
    return Buffer.concat(hashes).equals(stated.subarray(0, directory.readUInt32BE(DIRECTORY.pages) * hashBytes));
  };
  return directories.length > 0 && directories.every(covers);
}

/** As `codesign --remove-signature`: drops the load command, and the signature from the end of __LINKEDIT. */
function unsigned(file: Buffer, signature: number): Buffer {
  const [commandBytes, start] = [file.readUInt32LE(signature + 4), file.readUInt32LE(signature + 8)];
  const isLinkEdit = (at: number): boolean =>
    file.readUInt32LE(at) === LC_SEGMENT_64 &&
    file.toString("latin1", at + SEGMENT.name, at + SEGMENT.name + 10) === "__LINKEDIT";
  const linkEdit = loadCommands(file).find(isLinkEdit);
  const end = HEADER.size + file.readUInt32LE(HEADER.commandBytes);
  if (
    linkEdit === undefined ||
    signature + commandBytes !== end ||
    start + file.readUInt32LE(signature + 12) !== file.length
  ) {
    throw new Error("The executable's signature is broken, and is not at its end, from where it could be removed.");
  }
  const result = Buffer.from(file.subarray(0, start));
  result.writeBigUInt64LE(BigInt(start) - file.readBigUInt64LE(linkEdit + SEGMENT.offset), linkEdit + SEGMENT.size);
  result.writeUInt32LE(file.readUInt32LE(HEADER.commandCount) - 1, HEADER.commandCount);
  result.writeUInt32LE(signature - HEADER.size, HEADER.commandBytes);
  return result.fill(0, signature, end);
}
