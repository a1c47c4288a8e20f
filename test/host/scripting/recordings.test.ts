import { beforeAll, describe, expect, test } from "bun:test";
import { join } from "node:path";
import { compilePattern } from "../../../src/host/scripting/pattern.ts";
import { rig } from "../terminal/rig.ts";
import { CONVERSATIONS, SIZE, writesOf } from "./conversations.ts";

beforeAll(() => compilePattern("loaded before the clock is faked"));

describe.each(Object.keys(CONVERSATIONS))("on a recording of %s", (name) => {
  test.each([
    ["whole", Number.POSITIVE_INFINITY],
    ["in pieces", 5],
  ])("each wait gives the answer alone when output arrives %s", async (_, pieceBytes) => {
    const reactions = Bun.JSONL.parse(await Bun.file(join(import.meta.dir, "recordings", `${name}.jsonl`)).text());
    const t = rig({ kind: "shell", ...SIZE });
    async function react() {
      const { printed, mode } = reactions.shift();
      t.pty.mode = mode;
      const bytes = Buffer.from(printed);
      for (let at = 0; at < bytes.length; at += pieceBytes) await t.print(bytes.subarray(at, at + pieceBytes));
    }
    await react();

    for (const { text, keys, answer, ...wait } of CONVERSATIONS[name].turns) {
      const writes = writesOf({ text, keys });
      t.pty.writes.length = 0;
      const sent = t.send({ text, keys, wait });
      for (const index of writes.keys()) {
        while (t.pty.writes.length <= index && !sent.error) await t.clock.advance(10);
        expect([text, sent.value]).toEqual([text, undefined]);
        await react();
      }
      await t.clock.advance(1000);
      expect(t.written()).toEqual(writes);
      expect([text, sent.value?.reason]).toEqual([text, wait.match ? "match" : "quiet"]);
      // A match may end the wait before the next prompt has come.
      const whole = sent.value.text === answer || !wait.match || wait.match.endsWith("$");
      expect(sent.value.text).toBe(whole ? answer : answer.slice(0, Math.max(1, sent.value.text.length)));
    }
  });
});
