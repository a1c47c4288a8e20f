/** A push service on loopback. It checks and decrypts as the RFCs say, with none of the code that encrypted. */
import { createDecipheriv, createECDH, createPublicKey, type ECDH, hkdfSync, randomBytes, verify } from "node:crypto";
import type { PushMessage } from "../../src/protocol/notifications.ts";
import { until } from "./poll.ts";

/** RFC 8291, over the single record of RFC 8188. */
function decrypt(body: Buffer, own: ECDH, auth: Buffer): string {
  const salt = body.subarray(0, 16);
  const sender = body.subarray(21, 21 + body[20]);
  const record = body.subarray(21 + sender.length);
  const info = Buffer.concat([Buffer.from("WebPush: info\0"), own.getPublicKey(), sender]);
  const secret = Buffer.from(hkdfSync("sha256", own.computeSecret(sender), auth, info, 32));
  const derive = (name, size) => Buffer.from(hkdfSync("sha256", secret, salt, `Content-Encoding: ${name}\0`, size));
  const cipher = createDecipheriv("aes-128-gcm", derive("aes128gcm", 16), derive("nonce", 12));
  cipher.setAuthTag(record.subarray(-16));
  const padded = Buffer.concat([cipher.update(record.subarray(0, -16)), cipher.final()]);
  return padded.subarray(0, padded.lastIndexOf(2)).toString();
}

/** RFC 8292. Returns the key that signed, and throws for a bad signature or one that is meant for another service. */
function signer(authorization: string, origin: string): string {
  const [, signed, signature, publicKey] = /^vapid t=(\S+)\.(\S+), k=(\S+)$/.exec(authorization);
  const point = Buffer.from(publicKey, "base64url");
  const [x, y] = [point.toString("base64url", 1, 33), point.toString("base64url", 33)];
  const key = createPublicKey({ format: "jwk", key: { kty: "EC", crv: "P-256", x, y } });
  const { aud, exp } = JSON.parse(Buffer.from(signed.split(".")[1], "base64url").toString());
  const valid = verify(
    "sha256",
    Buffer.from(signed),
    { key, dsaEncoding: "ieee-p1363" },
    Buffer.from(signature, "base64url"),
  );
  if (!valid || aud !== origin || exp * 1000 < Date.now()) throw new Error("Bad VAPID token.");
  return publicKey;
}

export class MockDevice {
  readonly keys = createECDH("prime256v1");
  readonly auth = randomBytes(16);
  readonly subscription;
  /** Every request, also those that were then refused. */
  readonly received: { message: PushMessage; signer: string; headers: Headers }[] = [];
  /** The answers to the next requests. After them it is 201. */
  readonly answers: (Response | Promise<Response>)[] = [];

  constructor(endpoint: string) {
    const keys = { p256dh: this.keys.generateKeys("base64url"), auth: this.auth.toString("base64url") };
    this.subscription = { endpoint, expirationTime: null, keys };
  }

  get titles(): string[] {
    return this.received.map(({ message }) => message.title);
  }

  hears(title: string, times = 1) {
    return until(() => this.received.filter(({ message }) => message.title === title)[times - 1], title);
  }
}

export class MockPush {
  readonly #devices = new Map<string, MockDevice>();
  readonly #server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: (request) => this.#take(request) });
  readonly origin = this.#server.url.origin;

  device(): MockDevice {
    const device = new MockDevice(`${this.origin}/${crypto.randomUUID()}`);
    this.#devices.set(device.subscription.endpoint, device);
    return device;
  }

  [Symbol.dispose](): void {
    void this.#server.stop(true);
  }

  async #take(request: Request): Promise<Response> {
    const { url, headers } = request;
    const device = this.#devices.get(url);
    const body = Buffer.from(await request.arrayBuffer());
    if (body.length > 4096) return new Response(null, { status: 413 });
    const message = JSON.parse(decrypt(body, device.keys, device.auth));
    device.received.push({ message, headers, signer: signer(headers.get("authorization"), this.origin) });
    return device.answers.shift() ?? new Response(null, { status: 201 });
  }
}
