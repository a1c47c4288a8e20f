import { expect, test } from "bun:test";
import { groupByPlace, labelOf } from "../../views/places.ts";
import { digest } from "../../views/preview.ts";
import { lookOf } from "../../views/status.tsx";

const shell = { name: "shell-1", named: false, kind: "shell", cwd: "/srv/shop/api", title: "", host: "local" };

test.each([
  [{}, "api", "shell-1"],
  [{ cwd: "/" }, "/", "shell-1"],
  [{ cwd: "C:\\code\\shop" }, "shop", "shell-1"],
  [{ title: "user@box: ~/shop/api" }, "api", "shell-1"],
  [{ name: "tests", named: true, title: "vim" }, "tests", "api · vim"],
  [{ name: "api", named: true }, "api", ""],
  [{ name: "codex-1", kind: "agent" }, "codex-1", "api"],
])("the label of %j", (fields, main, detail) => {
  expect(labelOf({ ...shell, ...fields })).toEqual({ main, detail });
});

test("workspaces come first, and a project's main branch before its others", () => {
  const on = (branch) => ({ ...shell, project: "p1", projectLabel: "shop", worktree: branch, branch });
  const places = groupByPlace([on("fix"), on("main"), shell, on("fix")], [{ id: "p2", label: "blog", host: "local" }]);
  expect(places.map(({ name, branch, terminals }) => [name, branch ?? null, terminals.length])).toEqual([
    ["Workspace", null, 1],
    ["blog", null, 0],
    ["shop", "main", 1],
    ["shop", "fix", 2],
  ]);
});

test("no two live states share a shape, and an unknown exit status is not shown as 0", () => {
  const running = { state: "running", reachable: true };
  const live = ["working", "needs_input", "done", "idle"].map((status) => ({ ...running, status }));
  expect(new Set([...live, { ...running, reachable: false }].map((each) => lookOf(each).mark)).size).toBe(5);
  expect(lookOf({ state: "exited", exitCode: null, signal: null }).words).toBe("Exited");
});

test("a preview skips filler and closes up a wide screen's gaps", () => {
  const screen = ["old", "  indented", "~", "", `╭${"─".repeat(80)}╮`, `file.txt${" ".repeat(60)}1,1`].join("\n");
  expect(digest(screen, 2)).toBe("  indented\nfile.txt   1,1");
});
