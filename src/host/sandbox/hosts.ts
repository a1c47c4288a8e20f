/** Hosts as sandboxes' lists spell them: `name` for the web's two ports, and `name:port` for any other. */

const WEB_PORTS = [80, 443];

export interface Destination {
  /** An IPv6 address stands in brackets. */
  name: string;
  port: number;
}

export function spelled({ name, port }: Destination): string {
  return WEB_PORTS.includes(port) ? name : `${name}:${port}`;
}

export function destinationOf(url: URL): Destination {
  return { name: url.hostname.replace(/\.$/, ""), port: Number(url.port || (url.protocol === "http:" ? 80 : 443)) };
}

/** The hosts of the web addresses in a text. */
export function hostsIn(text: string): string[] {
  return Array.from(text.matchAll(/https?:\/\/[^\s"',|]+/g)).flatMap(([address]) => {
    const url = URL.parse(address);
    return url ? spelled(destinationOf(url)) : [];
  });
}

function parts(host: string): { name: string; port: number | undefined } {
  const [, name = "", port] = /^(.*?)(?::(\d+))?$/.exec(host.toLowerCase()) ?? [];
  return { name: name === "localhost" ? "127.0.0.1" : name, port: port ? Number(port) : undefined };
}

/** `host` may have its port spelled out. */
export function covers(pattern: string, host: string): boolean {
  const [allowed, asked] = [parts(pattern), parts(host)];
  const named = allowed.name.startsWith("*.")
    ? asked.name.endsWith(allowed.name.slice(1))
    : allowed.name === asked.name;
  return named && (allowed.port ? [allowed.port] : WEB_PORTS).includes(asked.port ?? 443);
}

/** The ports of this machine's own loopback among these hosts. Inside, each is offered on the sandbox's loopback. */
export function loopbackPorts(hosts: string[]): number[] {
  return [...new Set(hosts.map(parts).flatMap(({ name, port }) => (name === "127.0.0.1" && port ? port : [])))];
}
