/**
 * A package registry that has `left-pad`, and a web server that answers "decoy" on each further address. Run it as
 * `bun mock-registry.ts PORT [HOST:PORT…]`, inside a network namespace.
 */
const [port, ...decoys] = process.argv.slice(2);
const manifest = { name: "left-pad", version: "1.0.0", main: "index.js" };
const files = {
  "package/package.json": JSON.stringify(manifest),
  "package/index.js": "module.exports = (text) => ' ' + text;\n",
};
const tarball = await new Bun.Archive(files, { compress: "gzip" }).bytes();
const dist = { tarball: `http://127.0.0.1:${port}/left-pad.tgz`, shasum: Bun.SHA1.hash(tarball, "hex") };

Bun.serve({
  hostname: "127.0.0.1",
  port: Number(port),
  routes: {
    "/left-pad": Response.json({
      name: "left-pad",
      "dist-tags": { latest: "1.0.0" },
      versions: { "1.0.0": { ...manifest, dist } },
    }),
    "/left-pad.tgz": new Response(tarball),
  },
  fetch: () => new Response(null, { status: 404 }),
});
for (const [hostname, own] of decoys.map((address) => address.split(":")))
  Bun.serve({ hostname, port: Number(own), fetch: () => new Response("decoy") });
console.log("listening");
