/**
 * A seeded mix of everything that can happen in a conversation, against the real Claude Code and Codex. The mock model is
 * the judge: what it heard, what ran and what it replied must equal what yard reported. TURNS sets the length, SEED the mix.
 */
import { expect, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { startAgentWorld } from "../support/agent-world.ts";
import { describeNeeding } from "../support/needs.ts";
import { until } from "../support/poll.ts";
import { seeded } from "../support/random.ts";
import { renew } from "../support/renewal.ts";
import { THOROUGH } from "../support/thorough.ts";

const TURNS = Number(process.env.TURNS ?? (THOROUGH ? 14 : 8));
const steps = (...list) => `do ${JSON.stringify(list)}`;

async function mix(provider) {
  await using world = await startAgentWorld([provider]);
  const { yard } = world;
  const random = seeded(Number(process.env.SEED ?? 20));
  let agent = await world.start(provider);
  /** What yard is to say of each turn of this agent, and the files that approved commands are to have made. */
  let expected = [];
  const allowed = [];
  let count = 0;
  const disturb = () =>
    random.pick([
      () => {},
      () => {},
      () => renew(yard),
      () => yard.killAndRestartServer().then(() => yard.hostReachable()),
      resize,
    ])();
  function resize() {
    return world.resize(agent, random.pick([70, 100, 140]));
  }
  async function held(text) {
    world.hold();
    await agent.send(text);
    await until(() => world.heard().includes(text));
  }

  /** Answers whatever is asked, by what the question itself shows, from yard or in the terminal. */
  async function answerAll(waited, mayDeny) {
    for (; waited.question; waited = await world.settled(agent)) {
      await disturb();
      const { question } = await world.settled(agent);
      const [, file] = /touch (made-\d+-\d)/.exec(question.text);
      const how = random.pick([
        "allow",
        "allow",
        mayDeny ? "keys" : "allow",
        mayDeny || provider === "claude" ? "deny" : "allow",
      ]);
      if (how !== "deny") allowed.push(file);
      if (how === "keys") {
        await agent.shows(file);
        await agent.wait({ quietMs: 600, timeoutMs: 1500 });
        await agent.send(["Enter"]);
      } else await yard.client.terminals.answer(agent.id, { question: question.id, choice: how });
      if (how === "deny" && mayDeny) return world.settled(agent);
    }
    return waited;
  }

  const moves = {
    async plain(n) {
      // The same text may come twice in a row.
      const word = random.chance(0.3) ? "again" : `w${n}`;
      expect(await world.ask(agent, `say ${word}`)).toMatchObject({
        ending: "replied",
        reply: { text: `answer-${word}` },
      });
      return [[`say ${word}`, "replied", `answer-${word}`]];
    },
    async queued(n) {
      const [first, second] = [`slowly say a${n}`, `say b${n}`];
      await held(first);
      await agent.send(second);
      await disturb();
      world.release();
      expect((await world.settled(agent)).reply.text).toBe(`answer-b${n}`);
      return [
        [first, "replied", `answer-a${n}`],
        [second, "replied", `answer-b${n}`],
      ];
    },
    async interrupted(n) {
      const text = `slowly say never${n}`;
      await held(text);
      await disturb();
      await agent.send(["Escape"]);
      expect(await world.settled(agent)).toMatchObject({ ending: "interrupted", outcome: null });
      world.release();
      return [[text, "interrupted", undefined]];
    },
    async failed(n) {
      const text = `${n} break down`;
      expect(await world.ask(agent, text)).toMatchObject({ ending: "failed" });
      return [[text, "failed", expect.stringContaining("broke down")]];
    },
    async approval(n) {
      const text = steps({ run: `touch made-${n}-0` }, { say: `ran ${n}` });
      await answerAll(await world.ask(agent, text), true);
      return [allowed.includes(`made-${n}-0`) ? [text, "replied", `ran ${n}`] : [text, "interrupted", undefined]];
    },
    async subagents(n) {
      const text = steps(
        { spawn: [1, 2].map((child) => [{ run: `touch made-${n}-${child}` }, { say: `child ${n}` }]) },
        { say: `parent ${n}` },
      );
      const { reply } = await answerAll(await world.ask(agent, text), false);
      // Claude Code tells its model of each subagent's end, to which the mock says "ok".
      expect(reply.text).toBe(provider === "claude" ? "ok" : `parent ${n}`);
      return [[text, "replied", reply.text]];
    },
  };

  async function judge() {
    const { items } = await yard.client.terminals.conversation(agent.id);
    expect(items.map(({ message, ending, reply }) => [message, ending, reply?.text])).toEqual(expected);
    const [heard, replies] = [world.heard(), world.replies()];
    for (const { message, ending, reply } of items) {
      expect(heard).toContain(message);
      if (ending === "replied" && reply.text !== "ok") expect(replies).toContainEqual({ message, reply: reply.text });
    }
    expect(
      readdirSync(world.project.path)
        .filter((file) => file.startsWith("made-"))
        .sort(),
    ).toEqual(allowed.toSorted());
    expect(allowed.every((file) => existsSync(join(world.project.path, file)))).toBe(true);
  }

  const names = Object.keys(moves);
  for (let round = 0; count < TURNS; round++) {
    const name = names[round] ?? random.pick([...names, "plain", "plain", "approval"]);
    const turns = await moves[name](round);
    expected.push(...turns);
    count += turns.length;
    await judge();
    // Codex allows a conversation only a few subagents, and hands all its messages to `notify` as one argument.
    if (count < TURNS && (expected.length >= 50 || (name === "subagents" && provider === "codex"))) {
      await agent.close();
      [agent, expected] = [await world.start(provider), []];
    }
  }
}

describeNeeding("network namespaces", "a mixed conversation", () => {
  test.each(["claude", "codex"])("with %s is what its model heard, ran and replied", mix, 60_000 + TURNS * 10_000);
});
