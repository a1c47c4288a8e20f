/** Checks the imports of the tree in the current directory, type-only ones too, against the tables below. */
import { basename } from "node:path";
import typescript from "@typescript/typescript6";
import type { IFlattenedRuleSet } from "dependency-cruiser";

/** Rooms that several of the top folders need. Each may import `protocol`, and those that are listed for it. */
const COMMON: Record<string, string[]> = {
  conversation: [],
  flow: [],
  forward: [],
  home: ["programs", "text"],
  link: ["flow", "home", "slices"],
  needs: [],
  pages: [],
  programs: [],
  prompts: [],
  slices: [],
  text: [],
  themes: [],
  widths: [],
  xterm: ["slices", "text", "widths"],
};

/**
 * What each room may import besides `protocol`: rooms of its own top folder, and common ones by their bare names.
 * `host` and `client` alone are the files at the top of those folders. A room that is not listed may import nothing.
 */
const ROOMS: Record<string, string[]> = {
  protocol: [],
  ...Object.fromEntries(Object.entries(COMMON).map(([room, others]) => [`common/${room}`, others])),

  "host/pty": ["home", "programs", "slices"],
  "host/keeper": ["host/pty", "host/screen", "host/terminal", "home", "programs", "slices"],
  "host/screen": ["slices", "themes", "xterm"],
  "host/sandbox": ["host/pty", "home", "programs"],
  "host/git": ["host/sandbox", "home", "programs", "prompts", "slices"],
  "host/agents": ["host/sandbox", "home", "programs", "text"],
  "host/launch": ["host/agents", "host/git", "host/sandbox", "home", "programs", "text"],
  "host/terminal": ["host/screen", "flow", "slices", "text"],
  "host/scripting": ["host/screen", "host/terminal", "slices", "text", "widths"],
  "host/conversation": ["host/agents", "host/pty", "host/screen", "host/scripting", "host/terminal", "prompts", "text"],
  "host/forge": ["host/git", "programs"],
  "host/tasks": [
    "host/forge",
    "host/git",
    "host/launch",
    "host/sandbox",
    "host/terminal",
    "home",
    "programs",
    "prompts",
  ],
  host: [
    "host/agents",
    "host/conversation",
    "host/git",
    "host/keeper",
    "host/launch",
    "host/pty",
    "host/screen",
    "host/sandbox",
    "host/scripting",
    "host/tasks",
    "host/terminal",
    "forward",
    "home",
    "link",
    "programs",
    "slices",
  ],
  "host/renewal": ["host", "host/keeper", "host/pty", "host/terminal", "home", "link", "programs"],

  "server/store": [],
  "server/audit": ["server/store"],
  "server/fleet": ["server/audit", "server/store", "link"],
  "server/access": ["server/audit", "server/fleet", "server/store"],
  "server/attention": ["server/access", "server/fleet", "server/store", "needs"],
  "server/forge": ["server/store"],
  "server/verbs": [
    "server/forge",
    "server/access",
    "server/attention",
    "server/audit",
    "server/backlog",
    "server/fleet",
    "server/store",
    "link",
    "prompts",
  ],
  "server/backlog": ["server/store"],
  "server/web": [
    "common/forward",
    "server/access",
    "server/verbs",
    "views",
    "conversation",
    "home",
    "link",
    "needs",
    "pages",
    "text",
    "themes",
  ],
  views: ["conversation", "needs", "pages", "prompts"],

  client: ["home"],
  "client/viewer": [],
  browser: ["client/viewer", "conversation", "pages", "themes", "xterm"],
  cli: [
    "client",
    "client/viewer",
    "conversation",
    "forward",
    "home",
    "needs",
    "programs",
    "prompts",
    "text",
    "widths",
    "xterm",
  ],

  roles: [
    "host",
    "host/keeper",
    "host/renewal",
    "server/fleet",
    "server/store",
    "server/verbs",
    "server/web",
    "home",
    "link",
    "programs",
  ],
  "main.ts": ["cli", "client", "host/keeper", "host/sandbox", "roles"],
};

/** Libraries that only one room may know. */
const LIBRARIES: Record<string, string> = {
  "server/web": "(^|node_modules/)(elysia|@elysiajs)(/|$)",
  "server/store": "(^|node_modules/)drizzle-orm(/|$)",
  "host/pty": "^bun:ffi$|(^|node_modules/)bun-pty(/|$)",
};

/** The files of src/common/xterm that other rooms may import. */
const XTERM_FRONT = ["emulator", "host-emulator", "guards", "inspect", "redraws", "style"];

function pathOf(room: string): string {
  if (room === "views") return "^views/";
  if (room === "host" || room === "client") return `^src/${room}/[^/]+$`;
  return `^src/${room in COMMON ? `common/${room}` : room}(/|$)`;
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
      to: { path: pathOf("xterm"), pathNot: XTERM_FRONT.map((file) => `^src/common/xterm/${file}\\.ts$`) },
    },
    ...Object.entries(LIBRARIES).map(([room, path]) => ({
      name: `only-in-${basename(room)}`,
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
