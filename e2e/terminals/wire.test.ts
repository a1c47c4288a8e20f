import { afterAll, beforeAll, expect, test } from "bun:test";
import { brotliDecompressSync, gunzipSync } from "node:zlib";
import { openLink } from "../support/cookies.ts";
import { SlowLine } from "../support/slow-line.ts";
import { startYard, type Yard } from "../support/yard.ts";

let yard: Yard;
beforeAll(async () => {
  yard = await startYard();
});
afterAll(() => yard[Symbol.asyncDispose]());

const FAR = { roundTripMs: 20, bitsPerSecond: 100_000_000 };
const UNPACK = { br: brotliDecompressSync, gzip: gunzipSync };

async function get(path, accepted, headers = {}) {
  const response = await fetch(`${yard.url}/${path}`, {
    headers: { ...headers, "accept-encoding": accepted },
    decompress: false,
  });
  const encoding = response.headers.get("content-encoding");
  const bytes = await response.bytes();
  const text = Buffer.from(encoding ? UNPACK[encoding](bytes) : bytes).toString();
  return { encoding, text, size: bytes.length, headers: response.headers };
}

test("a terminal's page names every script that it needs, and all come compressed as the browser asks", async () => {
  const shell = await yard.newShell();
  const login = await openLink(await yard.loginLink());
  const page = await get(`terminals/${shell.id}`, "gzip, br", login);
  expect([page.encoding, (await get("", "identity", login)).encoding]).toEqual(["gzip", null]);

  const paths = page.text.match(/(?<=(?:src|href)=")static\/build\/[\w-]+\.(?:js|css)/g);
  let total = 0;
  for (const path of paths) {
    const [plain, br, gzip] = await Promise.all(
      ["", "gzip, br", "br;q=0, gzip"].map((accepted) => get(path, accepted)),
    );
    expect([plain.encoding, br.encoding, gzip.encoding]).toEqual([null, "br", "gzip"]);
    expect(br.text === plain.text && gzip.text === plain.text).toBe(true);
    for (const name of ["content-type", "cache-control", "vary"])
      expect(br.headers.get(name)).toBe(plain.headers.get(name));
    const imports = path.endsWith(".js") ? new Bun.Transpiler().scanImports(plain.text) : [];
    for (const each of imports.filter(({ kind }) => kind === "import-statement")) {
      expect(paths).toContain(each.path.replace("./", "static/build/"));
    }
    expect(plain.text.includes("ZodError"), `${path} holds zod, which only the server needs`).toBe(false);
    total += br.size;
  }
  expect(total).toBeGreaterThan(100_000);
  expect(total).toBeLessThan(200_000);
  expect((await fetch(`${yard.url}/static/build/missing.js`)).status).toBe(404);
});

test("the answer to a form, which may show a secret, is not compressed", async () => {
  const headers = await openLink(await yard.loginLink());
  const response = await fetch(`${yard.url}/launch`, { method: "POST", headers, decompress: false });
  expect([response.status, response.headers.get("content-encoding")]).toEqual([200, null]);
  expect((await response.text()).length).toBeGreaterThan(1400);
});

test("output from a far host to a far viewer crosses both lines compressed, and arrives whole", async () => {
  using toHost = await SlowLine.start(yard.port, FAR);
  using toViewer = await SlowLine.start(yard.port, FAR);
  await yard.addHost("far", { url: toHost.url });
  const shell = await yard.newShell({ host: "far" });
  using viewer = await shell.attach({ url: toViewer.url, compressed: true });

  viewer.type("seq -f 'compiled module %g of the project' 30000; echo over-$((1 + 1))\r");
  await viewer.sees("over-2");
  const lines = Array.from({ length: 30_000 }, (_, at) => `compiled module ${at + 1} of the project\r\n`).join("");
  expect(viewer.text.includes(lines)).toBe(true);
  using late = await shell.attach({ url: toViewer.url, compressed: true });
  expect(late.text).toContain("module 26000 of");
  expect(Math.max(toHost.up.bytes, toViewer.down.bytes)).toBeLessThan(lines.length / 3);
});
