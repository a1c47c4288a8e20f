/** A real `systemd --user` in namespaces of its own, so that nothing is installed on this machine. */
import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync } from "node:fs";
import { basename, join } from "node:path";
import { until } from "./poll.ts";
import { Running } from "./processes.ts";
import { Yard, type YardOptions } from "./yard.ts";

// systemd takes over the whole control group that it starts in, so it gets an empty one.
const ENTER =
  'echo $$ > "$0/cgroup.procs" && exec unshare --cgroup --mount --net --pid --mount-proc --kill-child sh -ec "$1"';
const BOOT = `
  ip link set lo up
  mount -t tmpfs none /run
  mount -t tmpfs none /sys/fs/cgroup
  mount -t cgroup2 none /sys/fs/cgroup
  mkdir -p /run/systemd/system /sys/fs/cgroup/user@0.service
  mkdir -pm 700 "$XDG_RUNTIME_DIR"
  echo booted
  while :; do
    sh -c 'echo $$ > /sys/fs/cgroup/user@0.service/cgroup.procs && exec /lib/systemd/systemd --user'
    find /sys/fs/cgroup/user@0.service -mindepth 1 -depth -type d -exec rmdir {} + || true
  done`;

function ownControlGroup(): string {
  const mount = /^\S+ (\S+) cgroup2 /m.exec(readFileSync("/proc/mounts", "utf8"))[1];
  return join(mount, /^0::(.*)$/m.exec(readFileSync("/proc/self/cgroup", "utf8"))[1]);
}

function removeGroup(group: string): void {
  for (const entry of readdirSync(group, { withFileTypes: true }))
    if (entry.isDirectory()) removeGroup(join(group, entry.name));
  rmdirSync(group);
}

/** Its commands run inside the namespaces. When the manager exits, another starts, as at the next login. */
export class SystemdMachine extends Yard {
  #init: Running;
  #group: string;

  static async boot(options: YardOptions = {}): Promise<SystemdMachine> {
    const machine = new SystemdMachine({ ...options, env: { XDG_RUNTIME_DIR: "/run/user/0", ...options.env } });
    machine.#group = join(ownControlGroup(), basename(machine.dir));
    mkdirSync(machine.#group);
    const { YARD_HOME: _, ...env } = machine.env;
    machine.#init = new Running(["sh", "-c", ENTER, machine.#group, BOOT], { cwd: "/", env });
    await machine.#init.prints(/booted/);
    const { pid } = machine.#init.process;
    const first = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").trim();
    machine.options.wrap = [
      "nsenter",
      "--target",
      first,
      "--cgroup",
      "--mount",
      "--net",
      "--pid",
      `--wd=${machine.workspace}`,
    ];
    await until(async () => (await machine.systemctl("is-active", "default.target")) === "active", "systemd");
    return machine;
  }

  async systemctl(...args: string[]): Promise<string> {
    return (await this.cli(["--user", ...args], { binary: "systemctl" })).stdout.trim();
  }

  override async [Symbol.asyncDispose](): Promise<void> {
    await this.#init.end("SIGKILL");
    this.options.wrap = [];
    await until(() => !existsSync(this.#group) || removeGroup(this.#group), "its control group to empty");
    await super[Symbol.asyncDispose]();
  }

  override abandon(): void {
    this.#init.process.kill("SIGKILL");
    super.abandon();
  }
}
