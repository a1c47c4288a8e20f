import { afterAll, beforeAll, expect, test } from "bun:test";
import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Project, Worktree } from "../src/client/index.ts";
import { writeFiles } from "../test/launch/files.ts";
import { AGENTS, MODEL_PORT, SETTINGS } from "./support/agents.ts";
import { describeNeeding } from "./support/needs.ts";
import { until } from "./support/poll.ts";
import { Running } from "./support/processes.ts";
import { addTrustedProject } from "./support/projects.ts";
import { type Shell, startYard, type Yard } from "./support/yard.ts";

/** Codex refuses a home in the temporary directory. */
const PARENT = "/var/tmp";
const PATIENCE_MS = 20_000;

for (const provider of ["codex", "claude"]) {
  // The tests are one conversation, in order.
  describeNeeding("network namespaces", `the real ${provider} CLI`, () => {
    let dir: string;
    let model: Running;
    let yard: Yard;
    let project: Project;
    let worktree: Worktree;
    let agent: Shell;
    const heard = () => readFileSync(join(dir, "heard.jsonl"), "utf8").trim().split("\n").map(JSON.parse);
    const becomes = (status) => replyOf(agent.wait({ status, timeoutMs: PATIENCE_MS }));
    const ask = (what, status) => replyOf(agent.send(what, { wait: { status, timeoutMs: PATIENCE_MS } }));

    async function replyOf(waiting) {
      const { reason, status, text } = await waiting;
      if (reason !== "status") throw new Error(`The wait ended by ${reason}, at ${status}:\n${await agent.screen()}`);
      return text;
    }

    beforeAll(async () => {
      if (!existsSync(join(AGENTS, provider))) throw new Error(`${AGENTS}/${provider} is missing: run scripts/test.`);
      dir = realpathSync(mkdtempSync(join(PARENT, "yard-model-")));
      const mock = [process.execPath, join(import.meta.dir, "support/mock-model.ts"), String(MODEL_PORT), dir];
      const isolated = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"];
      model = new Running([...isolated, ...mock], { cwd: dir, env: { PATH: process.env.PATH } });
      await model.prints(/listening/);
      // First for the server and for the login shell, so that no other installation can be picked.
      const PATH = `${AGENTS}:${process.env.PATH}`;
      yard = await startYard({
        parent: PARENT,
        env: { PATH },
        wrap: ["nsenter", `--net=/proc/${model.process.pid}/ns/net`],
      });
      project = await addTrustedProject(yard, "café shop", {});
      writeFiles(yard.userHome, {
        ".profile": `PATH='${PATH}'`,
        ...SETTINGS[provider](project.path, `touch ${dir}/own-hook-ran`),
      });
    });

    afterAll(async () => {
      await yard?.[Symbol.asyncDispose]();
      await model?.end();
      rmSync(dir, { recursive: true, force: true });
    });

    test("starts in a new worktree, with a first prompt that looks like a flag", async () => {
      worktree = await yard.client.worktrees.create(project.id, { branch: "fix/login" });
      const place = { project: project.id, worktree: worktree.id };
      agent = await yard.newShell({ kind: "agent", provider, prompt: "--help me, say first", ...place });
      expect(agent.created).toMatchObject({
        provider,
        cwd: worktree.path,
        capture: "user_visible_terminal_output_only",
      });
      await agent.shows("answer-first");
      await becomes("done");
      expect(heard()).toEqual(["--help me, say first"]);
    });

    test("takes four lines as one message, and send returns only the reply to it", async () => {
      const message = "one\ntwo é\nthree\nsay second";
      const text = await ask(message, "done");
      expect(text).toContain("answer-second");
      expect(text).not.toContain("answer-first");
      expect(heard().slice(1)).toEqual([message]);
    });

    test("takes one long line as one message", async () => {
      const message = `${"and so on ".repeat(150)}say lengthy`;
      expect(await ask(message, "done")).toContain("answer-lengthy");
      expect(heard().at(-1)).toContain(message);
    });

    test("is working while the model thinks, then done, in the same process", async () => {
      writeFiles(dir, { hold: "" });
      await agent.send("slowly say third");
      await until(() => heard().includes("slowly say third"));
      expect(await agent.wait({ status: "done", timeoutMs: 2500 })).toMatchObject({ reason: "timeout" });
      expect((await agent.get()).status).toBe("working");
      rmSync(join(dir, "hold"));
      expect(await becomes("done")).toContain("answer-third");
      expect(await agent.get()).toMatchObject({ state: "running", pid: agent.pid, status: "done" });
    });

    test("needs input at an approval prompt, and runs the command only once it is approved", async () => {
      await ask("run `touch approved.txt`", "needs_input");
      await agent.shows(/1\. Yes/);
      expect(await agent.wait({ status: "done", timeoutMs: 1500 })).toMatchObject({ reason: "timeout" });
      expect((await agent.get()).status).toBe("needs_input");
      expect(existsSync(join(worktree.path, "approved.txt"))).toBe(false);
      expect(await ask(["Enter"], "done")).toContain("answer-ran");
      expect(existsSync(join(worktree.path, "approved.txt"))).toBe(true);
    });

    test("stops asking for attention when the prompt is dismissed", async () => {
      await ask("run `touch denied.txt`", "needs_input");
      await agent.shows(/1\. Yes/);
      await agent.send(["Escape"]);
      await until(async () => ["done", "idle"].includes((await agent.get()).status));
      expect(existsSync(join(worktree.path, "denied.txt"))).toBe(false);
    });

    test("keeps the user's own hook, and leaves no process when closed", async () => {
      expect(existsSync(join(dir, "own-hook-ran"))).toBe(true);
      await agent.close();
      const grep = await Bun.$`sh -c ${`grep -alF YARD_TERMINAL_ID=${agent.id} /proc/[0-9]*/environ`}`
        .nothrow()
        .quiet();
      expect(grep.text()).toBe("");
    });

    test("needs input when it asks whether to trust a new folder", async () => {
      const unknown = await addTrustedProject(yard, "unknown", {});
      agent = await yard.newShell({ kind: "agent", provider, project: unknown.id });
      await becomes("needs_input");
      expect(await agent.screen()).toContain("Trust this folder?");
    });
  });
}
