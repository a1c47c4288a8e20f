/** The files in deploy/, used as they ship. */
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { launchBrowser, openDevice } from "../support/browser.ts";
import { Island } from "../support/island.ts";
import { until } from "../support/poll.ts";
import { Running } from "../support/processes.ts";
import { Machine, startYard, type Yard } from "../support/yard.ts";

const shipped = (name: string) => readFileSync(join(import.meta.dir, "../../deploy", name), "utf8");

function freePort(): number {
  const probe = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
  const { port } = probe;
  probe.stop(true);
  return port;
}

describe("behind nginx, with TLS, under a sub-path", () => {
  const port = freePort();
  const publicUrl = `https://localhost:${port}/yard`;
  let yard: Yard;
  let nginx: Running;
  let certificate: string;

  beforeAll(async () => {
    yard = await startYard({ args: ["--public-url", publicUrl] });
    const dir = join(yard.dir, "nginx");
    mkdirSync(dir);
    certificate = join(dir, "cert.pem");
    await Bun.$`openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=localhost -addext subjectAltName=DNS:localhost -keyout key.pem -out cert.pem`
      .cwd(dir)
      .quiet();
    const location = shipped("nginx.conf").replace("7420", String(yard.port));
    const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
      .map((name) => `${name}_temp_path ${name};`)
      .join(" ");
    writeFileSync(
      join(dir, "nginx.conf"),
      `daemon off; master_process off; pid nginx.pid; events {}
      http { access_log off; ${temporary}
        server { listen 127.0.0.1:${port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
          ${location}
          # The same server through a proxy that takes the sub-path off, and through one that forgot WebSockets.
          ${location.replace("/yard/", "/stripped/").replace(`:${yard.port};`, `:${yard.port}/;`)}
          location /plain/ { proxy_pass http://127.0.0.1:${yard.port}/; }
        }
      }`,
    );
    nginx = new Running(["nginx", "-p", dir, "-c", join(dir, "nginx.conf"), "-e", "stderr"], {
      cwd: dir,
      env: process.env,
    });
    await until(async () => (await get("/yard/api/v1/health")).ok);
  });
  afterAll(async () => {
    await nginx.end();
    await yard[Symbol.asyncDispose]();
  });

  const get = (path: string, headers = {}) =>
    fetch(`https://localhost:${port}${path}`, { headers, redirect: "manual", tls: { ca: readFileSync(certificate) } });

  test("a browser logs in, sees the list change by itself, and uses a terminal", async () => {
    await using browser = await launchBrowser();
    await using page = await openDevice(browser, await yard.loginLink(), { ignoreHTTPSErrors: true });
    expect(page.url()).toBe(`${publicUrl}/`);
    expect(await page.context().cookies()).toMatchObject([
      { secure: true, httpOnly: true, sameSite: "Strict", path: expect.stringMatching(/^\/yard\/~\w{32}\/$/) },
    ]);

    const shell = await yard.newShell({ name: "through the proxy" });
    await page.getByRole("link", { name: "through the proxy" }).first().click();
    const island = new Island(page, shell.id);
    await island.reaches("live");
    await island.run("echo proxied-$((6 * 7))");

    await island.shows("proxied-42");
    expect(page.url()).toBe(`${publicUrl}/terminals/${shell.id}`);
  });

  test("a proxy that strips the sub-path gets pages that still point under it", async () => {
    const page = await get("/stripped/", { authorization: `Bearer ${yard.token}` });
    expect(await page.text()).toContain('<base href="/yard/"');
  });

  test("other Host and Origin headers are still refused behind nginx", async () => {
    expect((await yard.api("GET", "/me", undefined, { headers: { host: "elsewhere.example" } })).status).toBe(403);
    expect(
      (await get("/yard/api/v1/me", { authorization: `Bearer ${yard.token}`, origin: "https://localhost" })).status,
    ).toBe(403);
  });

  test("a remote host joins through nginx, once it trusts the certificate", async () => {
    const { token } = await yard.client.hosts.create({ name: "far" });
    await using machine = new Machine();
    const join = (url: string, env = {}) =>
      machine.start(["host", "join", url, "--enable-shell"], { YARD_HOST_TOKEN: token, ...env });
    const trusting = { NODE_EXTRA_CA_CERTS: certificate };

    await join(publicUrl).prints(/Cannot reach.*certificate/);
    await join(`https://localhost:${port}/plain`, trusting).prints(/a WebSocket did not get through/);
    await join(publicUrl, trusting).prints(/Joined/);

    expect((await (await yard.newShell({ host: "far" })).exec("pwd")).output).toBe(`${machine.workspace}\n`);
  });

  test("doctor finds that WebSockets and event streams get through", async () => {
    const { exitCode, stdout } = await yard.cli(["doctor"], { env: { NODE_EXTRA_CA_CERTS: certificate } });

    expect(stdout).toContain(publicUrl);
    expect(exitCode).toBe(0);
  });

  test("the OpenAPI document's server and paths join into addresses that answer", async () => {
    const { servers } = await (await get("/yard/api/v1/openapi.json")).json();

    expect((await get(`${servers[0].url}/api/v1/health`)).status).toBe(200);
  });

  test("a login link that is opened while yard is down is in no request line, and opens afterwards", async () => {
    const link = await yard.loginLink();
    await using browser = await launchBrowser();
    const page = await browser.newPage({ ignoreHTTPSErrors: true });
    await yard.killServer();

    // This location logs its errors, as most proxies do.
    expect((await page.goto(link.replace("/yard/", "/plain/"))).status()).toBe(502);

    expect((await nginx.prints(/^[\s\S]*GET \/plain\/login.*/))[0]).not.toContain("yard_");
    await yard.startServer();
    await page.goto(link);
    await page.getByRole("heading", { name: "Overview" }).waitFor();
  });
});

test("a public address without TLS is refused", async () => {
  await using machine = new Machine();
  const { exitCode, stderr } = await machine.cli(["serve", "--port", "0", "--public-url", "http://yard.invalid"]);

  expect(exitCode).not.toBe(0);
  expect(stderr).toContain("must start with https://");
});
