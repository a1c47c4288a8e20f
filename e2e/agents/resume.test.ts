import { afterAll, beforeAll, expect, test } from "bun:test";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { type AgentWorld, startAgentWorld } from "../support/agent-world.ts";
import { describeNeeding } from "../support/needs.ts";
import { until } from "../support/poll.ts";
import { Shell } from "../support/yard.ts";

const PROVIDERS = ["claude", "codex"];

describeNeeding("network namespaces", "resuming the real agents", () => {
  let world: AgentWorld;
  let resumed: Shell[];
  beforeAll(async () => {
    world = await startAgentWorld(PROVIDERS);
  });
  afterAll(() => world?.[Symbol.asyncDispose]());

  const resumeAll = async () => {
    const { items, refused } = await world.yard.client.terminals.resumeAll({});
    expect(refused).toEqual([]);
    return items.map((terminal) => new Shell(world.yard, terminal));
  };
  /** The messages that the model is given before a new one. */
  const remembered = async (agent: Shell) => {
    const word = `${agent.created.name}-${agent.id}`;
    expect((await world.ask(agent, `say ${word}`)).reply).toMatchObject({ text: `answer-${word}`, source: "agent" });
    return world
      .conversations()
      .find((messages) => messages.at(-1) === `say ${word}`)
      .slice(0, -1);
  };
  const hasConversation = async (agent: Shell) => {
    const { session, sessionEmpty } = await agent.get();
    return session && !sessionEmpty;
  };

  test("two of each in one directory get their own conversations back, after /clear and in a first turn too", async () => {
    world.hold();
    const starting = PROVIDERS.flatMap((provider) => [
      async () => {
        const agent = await world.start(provider, { name: `${provider}-a`, prompt: `say ${provider}-cleared` });
        await world.settled(agent);
        await world.ask(agent, "/clear");
        await world.ask(agent, `say ${provider}-one`);
        await world.ask(agent, `say ${provider}-two`);
      },
      async () => {
        const prompt = `slowly say ${provider}-unfinished`;
        const agent = await world.start(provider, { name: `${provider}-b`, prompt, model: "mock-large" });
        await until(() => world.heard().includes(prompt), `the model to hear "${prompt}"`, 60_000);
        await until(() => hasConversation(agent), `the session of "${prompt}"`);
        // Claude Code saves a message a moment after it has sent it.
        await until(
          async () =>
            await Bun.$`grep -rlF ${prompt} .claude/projects .codex/sessions`.cwd(world.yard.userHome).nothrow().text(),
        );
      },
    ]);
    await Promise.all(starting.map((start) => start()));

    await world.yard.crashAndRestart();
    world.release();
    const heard = world.heard();
    resumed = (await resumeAll()).sort((a, b) => a.created.name.localeCompare(b.created.name));
    await Promise.all(resumed.map(world.settled));

    expect(world.heard()).toEqual(heard);
    expect(await Promise.all(resumed.map(remembered))).toEqual(
      PROVIDERS.flatMap((name) => [[`say ${name}-one`, `say ${name}-two`], [`slowly say ${name}-unfinished`]]),
    );
    expect(
      world
        .models()
        .slice(heard.length)
        .filter((model) => model === "mock-large"),
    ).toHaveLength(2);
  }, 240_000);

  test("one that was just cleared starts empty, and a conversation that is gone is said to be", async () => {
    const [claudeCleared, claudeLost, codexCleared, codexLost] = resumed;
    for (const agent of [claudeCleared, codexCleared]) {
      await agent.send("/clear");
      await until(async () => (await agent.get()).sessionEmpty, "a new session");
    }
    await Promise.all(resumed.map((agent) => agent.close()));
    for (const saved of [".claude/projects", ".codex/sessions"])
      rmSync(join(world.yard.userHome, saved), { recursive: true });

    for (const { id } of [claudeLost, codexLost]) {
      const refused = { exitCode: 4, stderr: expect.stringContaining("The conversation is gone") };
      expect(await world.yard.cli(["resume", id])).toMatchObject(refused);
    }
    for (const { id } of [claudeCleared, codexCleared]) {
      expect(await world.yard.client.terminals.resume(id, {})).toMatchObject({ state: "running", session: null });
    }
  }, 120_000);
});
