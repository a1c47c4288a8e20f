/** Checks the imports of the tree in the current directory, type-only ones too, against the tables below. */
import typescript from "@typescript/typescript6";
import type { IFlattenedRuleSet } from "dependency-cruiser";

/** The rooms that each room may import besides `protocol`. A room that is not listed may import nothing. */
const ROOMS: Record<string, string[]> = {
  protocol: [],
  home: ["programs", "text"],
  text: [],
  turns: [],
  flow: [],
  programs: [],
  pty: [],
  xterm: [],
  store: [],
  viewer: [],
  forward: [],
  views: [],
  screen: ["xterm"],
  git: ["home", "programs"],
  agents: ["home", "programs"],
  launch: ["agents", "git", "home", "programs", "text"],
  terminal: ["agents", "flow", "screen", "turns"],
  scripting: ["agents", "screen", "terminal", "turns"],
  link: ["flow", "home", "turns"],
  host: ["agents", "forward", "git", "home", "launch", "link", "programs", "pty", "scripting", "terminal"],
  service: ["agents", "link", "store"],
  web: ["home", "link", "service", "text", "views"],
  browser: ["viewer", "xterm"],
  client: ["home"],
  cli: ["client", "forward", "home", "programs", "text", "viewer", "xterm"],
  mcp: ["cli", "client"],
  roles: ["home", "host", "link", "programs", "service", "store", "web"],
  "main.ts": ["cli", "client", "mcp", "roles"],
};

/** Libraries that only one room may know. */
const LIBRARIES: Record<string, string> = {
  web: "(^|node_modules/)(elysia|@elysiajs)(/|$)",
  store: "(^|node_modules/)drizzle-orm(/|$)",
  pty: "^bun:ffi$|(^|node_modules/)bun-pty(/|$)",
};

/** The files of src/xterm that other rooms may import. */
const XTERM_FRONT = ["emulator", "host-emulator", "guards", "inspect", "redraws", "style"];

function pathOf(room: string): string {
  return room === "views" ? "^views/" : `^src/${room}(/|$)`;
}

const ruleSet: IFlattenedRuleSet = {
  allowedSeverity: "error",
  allowed: Object.entries(ROOMS).flatMap(([room, others]) => [
    { from: { path: pathOf(room) }, to: { path: [room, "protocol", ...others].map(pathOf) } },
    { from: { path: pathOf(room) }, to: { pathNot: "^(src|views|test|e2e|scripts)/" } },
  ]),
  forbidden: [
    { name: "no-cycles", from: {}, to: { circular: true } },
    { name: "must-resolve", from: {}, to: { couldNotResolve: true } },
    {
      name: "xterm-by-its-front",
      from: { pathNot: pathOf("xterm") },
      to: { path: pathOf("xterm"), pathNot: XTERM_FRONT.map((file) => `^src/xterm/${file}\\.ts$`) },
    },
    ...Object.entries(LIBRARIES).map(([room, path]) => ({
      name: `only-in-${room}`,
      from: { pathNot: pathOf(room) },
      to: { path },
    })),
  ].map((rule) => ({ ...rule, severity: "error" })),
};

// Under Bun, dependency-cruiser cannot talk to TypeScript 7's compiler process, and then reads no TypeScript at all.
// TypeScript 6 parses in this process.
Bun.plugin({
  name: "TypeScript 6",
  setup(build) {
    build.module("typescript", () => ({ exports: { default: typescript }, loader: "object" }));
  },
});
const { cruise } = await import("dependency-cruiser");

const { output, exitCode } = await cruise(
  ["src", "views"],
  { ruleSet, validate: true, outputType: "err", tsPreCompilationDeps: true, doNotFollow: "node_modules" },
  { exportsFields: ["exports"], conditionNames: ["import", "types", "default"] },
);
console.log(output);
if (exitCode > 0) console.log("What each room may import is listed in scripts/check-imports.ts.");
process.exit(Math.min(exitCode, 1));
