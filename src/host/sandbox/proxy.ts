/** A sandbox's only way to the network. It looks each name up itself, and connects to the very addresses that it has checked. */
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { BlockList, connect, type Socket } from "node:net";
import { networkInterfaces } from "node:os";
import type { Env } from "../../common/programs/run.ts";
import { messageOf } from "../../protocol/errors.ts";
import { HOST_PATTERN } from "../../protocol/sandbox.ts";
import { covers, type Destination, destinationOf, spelled } from "./hosts.ts";
import { namedHosts } from "./policy.ts";
import { askTools } from "./registries.ts";
import { readHead, splice, TUNNEL_OPEN, tunnel } from "./tunnels.ts";

/** This machine, its networks, a VPN's range and a cloud's metadata. IPv4 within IPv6 matches the IPv4 ranges. */
const LOCAL_RANGES =
  "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.168.0.0/16 224.0.0.0/3 " +
  "::/96 64:ff9b:1::/48 fc00::/7 fe80::/9 ff00::/8";

class Refusal extends Error {}

function isLocal(address: string): boolean {
  const family = (each: string) => (each.includes(":") ? "ipv6" : "ipv4");
  const local = new BlockList();
  for (const [start = "", bits] of LOCAL_RANGES.split(" ").map((range) => range.split("/")))
    local.addSubnet(start, Number(bits), family(start));
  for (const own of Object.values(networkInterfaces()).flat())
    if (own) local.addAddress(own.address, family(own.address));
  return local.check(address, family(address));
}

async function dial(host: string, port: number): Promise<Socket> {
  const socket = connect({ host, port, allowHalfOpen: true, noDelay: true });
  await once(socket, "connect");
  return socket;
}

export class SandboxProxy {
  #defaults: Promise<string[]> | undefined;

  constructor(
    private readonly folder: string,
    private readonly usual: string[],
    private readonly login: Env,
    private readonly refused: (host: string) => Promise<void>,
  ) {}

  async serve(client: Socket): Promise<void> {
    try {
      const [line = "", ...headers] = (await readHead(client)).split("\r\n");
      const [method, target = "", version] = line.split(" ");
      const url = new URL(method === "CONNECT" ? `https://${target}` : target);
      const server = await this.#connect(destinationOf(url));
      if (method === "CONNECT") client.write(TUNNEL_OPEN);
      else {
        // The next request may be for another host, so this connection serves only one.
        const kept = headers.filter((header) => !/^(proxy-[\w-]+|connection):/i.test(header));
        const head = [`${method} ${url.pathname}${url.search} ${version}`, ...kept, "Connection: close"];
        server.write(`${head.join("\r\n")}\r\n\r\n`, "latin1");
      }
      splice(client, server);
    } catch (error) {
      const [status, text] =
        error instanceof Refusal
          ? [
              "403 Refused by the sandbox",
              `This sandbox may not reach ${error.message}. Its owner can allow that in yard.\n`,
            ]
          : ["502 Bad Gateway", `The sandbox's proxy could not connect: ${messageOf(error)}\n`];
      client.end(
        `HTTP/1.1 ${status}\r\nConnection: close\r\nContent-Length: ${Buffer.byteLength(text)}\r\n\r\n${text}`,
      );
      client.resume();
    }
  }

  async #connect({ name, port }: Destination): Promise<Socket> {
    const among = (patterns: string[], host = name): boolean =>
      patterns.some((each) => covers(each, `${host}:${port}`));
    const refuse = async (host: string): Promise<never> => {
      const shown = spelled({ name: host, port });
      if (HOST_PATTERN.test(shown) && !shown.includes("*")) await this.refused(shown);
      throw new Refusal(shown);
    };
    const named = among(this.usual) ? null : await namedHosts(this.folder);
    if (named && !among(named)) {
      this.#defaults ??= askTools(this.login);
      if (!among(await this.#defaults)) await refuse(name);
    }
    const upstream = this.#upstreamFor(name);
    // Behind a proxy of the user's, this machine may be unable to look up any outside name.
    const found = await lookup(name.replace(/^\[|\]$/g, ""), { all: true }).catch((error) =>
      upstream ? [] : Promise.reject(error),
    );
    const spell = (address: string): string => (address.includes(":") ? `[${address}]` : address);
    const addresses = found
      .map(({ address }) => address)
      .filter((address) => !named || !among(named) || !isLocal(address) || among(named, spell(address)));
    if (found[0] && addresses.length === 0) await refuse(spell(found[0].address));
    if (upstream && !addresses.some(isLocal)) {
      const { username, password } = upstream;
      const login = Buffer.from(decodeURIComponent(`${username}:${password}`)).toString("base64");
      const proxy = await dial(upstream.hostname, destinationOf(upstream).port);
      return tunnel(proxy, `${name}:${port}`, username ? `Proxy-Authorization: Basic ${login}\r\n` : "");
    }
    const [first = "", ...others] = addresses;
    return others.reduce((attempt, address) => attempt.catch(() => dial(address, port)), dial(first, port));
  }

  /** The user's own proxy. */
  #upstreamFor(name: string): URL | null {
    const { https_proxy, HTTPS_PROXY, no_proxy, NO_PROXY } = this.login;
    const exempt = (no_proxy ?? NO_PROXY ?? "").split(",").map((each) => each.trim().replace(/^\*?\./, ""));
    const direct = exempt.some((each) => each === "*" || `.${name}`.endsWith(`.${each}`));
    return direct ? null : URL.parse(https_proxy || HTTPS_PROXY || "");
  }
}
