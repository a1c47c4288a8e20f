/** A Windows account under Wine, inside the namespaces that scripts/test-windows makes. All of Wine's quirks are here. */
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { VERSION } from "../../src/protocol/version.ts";
import { Running } from "../support/processes.ts";

const { WINE_ROOT, WINE_TMP } = process.env;
if (!WINE_ROOT || !WINE_TMP) throw new Error("Run this through scripts/test-windows.");

const ROOT = resolve(import.meta.dir, "../..");
export const PROFILE = "C:\\users\\root";
/** With a space and an accent, as many people's folders have. */
export const PROGRAMS = "C:\\My Progràms";
export const YARD = `${PROGRAMS}\\yard-${VERSION}.exe`;

const ENV = {
  PATH: "/usr/sbin:/usr/bin:/bin",
  HOME: "/tmp",
  LANG: "C.UTF-8",
  XDG_RUNTIME_DIR: "/tmp",
  WINEDEBUG: "-all,fixme+console",
  // Otherwise Wine offers to download .NET and a browser engine.
  WINEDLLOVERRIDES: "mscoree,mshtml=",
  WINEPATH: PROGRAMS,
  // As Git Bash or Cygwin would leave it.
  SHELL: "/bin/bash",
  // Wine gives a pseudoconsole's first program no standard handles, so the shell opens them itself.
  SHELL_BIN: `${PROGRAMS}\\cmd.bat`,
};

type Env = Record<string, string | undefined>;

/** Where a path on drive C: lies for the test. */
export function onLinux(path: string): string {
  return join(WINE_TMP, ".wine/drive_c", ...path.split("\\").slice(1));
}

export function writeOnWindows(path: string, text: string): void {
  mkdirSync(dirname(onLinux(path)), { recursive: true });
  writeFileSync(onLinux(path), text);
}

const inChroot = (argv: string[], cwd = "/tmp/.wine/drive_c/users/root") => [
  ...["chroot", WINE_ROOT, "env", "-C", cwd],
  ...argv,
];

export function start(argv: string[], env: Env = {}): Running {
  return new Running(inChroot(["wine", ...argv]), { cwd: "/", env: { ...ENV, ...env } });
}

/** Wine makes a console of the terminal. */
export function startIn(terminal: Bun.Terminal, argv: string[]): Bun.Subprocess {
  return Bun.spawn(inChroot(["wine", ...argv]), { env: { ...ENV, TERM: "xterm-256color" }, terminal });
}

/** That console takes escape sequences for text, and breaks its lines anywhere. */
export function unwrapped(output: string): string {
  return Bun.stripANSI(output.replace(/[\r\n]/g, ""));
}

/** Its output goes to a file: Wine hands a pipe on to detached children, which would hold it open. */
export async function run(argv: string[], env: Env = {}, cwd?: string) {
  const file = Bun.file(join(WINE_TMP, `${crypto.randomUUID()}.log`));
  const command = ["sh", "-c", 'exec "$@" >"$0" 2>&1', file.name, ...inChroot(["wine", ...argv], cwd)];
  const exitCode = await Bun.spawn(command, { env: { ...ENV, ...env } }).exited;
  return { exitCode, output: (await file.text()).replace(/^\w+:fixme:.*\n/gm, "") };
}

/** Wine's ResizePseudoConsole only logs that it was called, to the output of the command that started the host. */
export function wasResizedTo(cols: number, rows: number): boolean {
  const call = new RegExp(`ResizePseudoConsole \\w+ \\(${cols},${rows}\\)`);
  const logs = [...new Bun.Glob("*.log").scanSync({ cwd: WINE_TMP, absolute: true })];
  return logs.some((log) => call.test(readFileSync(log, "utf8")));
}

export async function installWindows(): Promise<void> {
  await Bun.spawn(["sh", "-c", 'mkdir "$0/.wine" && exec "$@"', WINE_TMP, ...inChroot(["wineserver", "-p"], "/")], {
    env: ENV,
  }).exited;
  // Any program boots Wine. `wineboot --init` would boot it twice, and a console's first key would then take 10 s.
  const booted = await run(["cmd", "/c", "exit"], {}, "/");
  if (booted.exitCode !== 0) throw new Error(`Wine did not boot:\n${booted.output}`);
  // Wine's own is a stub that ends at once.
  rmSync(onLinux("C:\\windows\\system32\\WindowsPowerShell"), { recursive: true });
  writeOnWindows(ENV.SHELL_BIN, "@cmd.exe <CON >CON\r\n");
  copyFileSync(join(ROOT, `dist/release/yard-${VERSION}-windows-x64.exe`), onLinux(YARD));
}

export async function compileForWindows(source: string, outfile: string): Promise<void> {
  const executablePath = join(ROOT, `.tools/targets/bun-windows-x64-${Bun.version}/package/bin/bun.exe`);
  await Bun.build({
    entrypoints: [source],
    compile: { target: "bun-windows-x64", executablePath, outfile: onLinux(outfile) },
  });
}
