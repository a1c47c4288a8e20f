import { describe, expect, test } from "bun:test";
import { claude } from "../../../src/host/agents/claude.ts";
import { codex } from "../../../src/host/agents/codex.ts";
import { effectOf } from "../../../src/host/agents/drawing.ts";
import { gemini } from "../../../src/host/agents/gemini.ts";
import { opencode } from "../../../src/host/agents/opencode.ts";
import { PROVIDERS } from "../../../src/host/agents/providers.ts";
import { readRecording, readScreen } from "./recordings.ts";

const effects = ({ dialog }) => dialog.choices.map(({ effect }) => effect);

describe.each([
  ["claude", claude],
  ["codex", codex],
  ["gemini", gemini],
  ["opencode1", opencode],
  ["opencode2", opencode],
])("on recorded screens of %s", (name, provider) => {
  const read = (moment) => readRecording(provider, `${name}-${moment}`);

  test("a fresh one is recognised by its own reader alone, with an empty box and no turn", () => {
    expect(read("fresh")).toMatchObject({ recognised: true, input: "empty", dialog: null, exchange: null });
    const others = PROVIDERS.filter((other) => other !== provider && other.screen);
    expect(others.filter((other) => readRecording(other, `${name}-fresh`).recognised)).toEqual([]);
  });

  test("a reply is read without its bullet and footer, and one that has scrolled is not whole", () => {
    expect(read("replied")).toMatchObject({
      busy: false,
      exchange: { ending: "replied", reply: "answer-second", whole: true },
    });
    expect(read("long-reply").exchange).toMatchObject({
      reply: expect.stringMatching(/1994\. item.*<b>$/),
      whole: false,
    });
  });

  test("work, a draft, a failure and an interruption are told apart", () => {
    expect(read("working")).toMatchObject({ busy: true, input: "empty" });
    expect(read("draft")).toMatchObject({ busy: false, input: "draft" });
    expect(read("failed").exchange).toMatchObject({ ending: "failed", reply: expect.stringContaining("broke down") });
    expect(read("dismissed").exchange.ending).toBe("interrupted");
  });

  test("an approval has its command, one choice for this once, and a denial even in a small window", () => {
    const approval = read("approval");
    expect(approval).toMatchObject({
      input: null,
      dialog: { text: expect.stringContaining("touch never.txt"), selected: 0 },
    });
    expect(approval.dialog.text).not.toContain("answer-");
    expect(effects(approval).join(" ")).toMatch(/^allow( allow_always)+ deny$/);
    expect(effects(read("narrow-approval")).join(" ")).toMatch(/^allow( allow_always)+ deny$/);
  });

  test("trusting a folder, or saving a rule, is never a choice for this once", () => {
    const lasting = effects(read(provider === opencode ? "always" : "trust"));
    expect(lasting).toContain("allow_always");
    expect(lasting).not.toContain("allow");
  });

  test("a reply that is drawn like a dialog is none", () => {
    expect(read("imitation")).toMatchObject({ input: "empty", dialog: null });
  });
});

test("Claude Code's first-run menu has every theme, and its notice one choice", () => {
  expect(readRecording(claude, "claude-theme").dialog.choices.map(({ label }) => label)).toContain(
    "Auto (match terminal)",
  );
  expect(readRecording(claude, "claude-notes").dialog.choices).toMatchObject([{ label: "Continue", keys: ["Enter"] }]);
  expect(effects(readRecording(claude, "claude-own-question"))).toEqual(["other", "other", "deny"]);
});

test("Codex has started once its box shows a first message, though a warning has run into its status line", () => {
  const warned = `\x1b[2;3H>_ OpenAI Codex\x1b[32;3H? for shortcuts\x1b[30;1H› ${"backfill is running; ".repeat(6)}`;
  for (const cursor of ["\n", "\x1b[30;3H"])
    expect(readScreen(codex, { data: warned + cursor })).toMatchObject({ starting: true });
  const typed = `${warned}\x1b[30;1H${" ".repeat(26)}\x1b[31;1H  mock default · /shop\x1b[J\x1b[29;1H› say x`;
  expect(readScreen(codex, { data: typed })).toMatchObject({ input: "draft", draft: "say x" });
});

test.each(["opencode1", "opencode2"])(
  "%s's dialogs are read without its sidebar, and one that is full says so",
  (name) => {
    const { dialog } = readRecording(opencode, `${name}-sidebar`);
    expect(dialog.cut).toBe(true);
    expect(dialog.text).toMatch(/\$ printf '%s' '[a-z\s]+\n\n\[This may go on.*\n\nPermission required$/);
    expect(effects(readRecording(opencode, `${name}-own-question`))).toEqual(["other", "other", "deny"]);
  },
);

test.each([
  ["Yes", "allow"],
  ["Yes, proceed", "allow"],
  ["Allow once", "allow"],
  ["Yes, and do something that no version has offered yet", "allow_always"],
  ["No, and tell Codex what to do differently", "deny"],
  ["Notify me", "other"],
])("the label %j has the effect %s", (label, effect) => {
  expect(effectOf(label)).toBe(effect);
});

test.each([" Shift+Tab to accept", "  Executing Hook: echo     ? for shortcuts"])(
  "where a short window has left no gap above %j, Gemini CLI's reply is still its last block",
  (row) => {
    const lines = [
      " > Run it",
      "✦ Let me look.",
      "",
      "",
      "╭─╮",
      "╰─╯",
      "",
      "✦ Done.",
      row,
      "───",
      " >   Type your message",
    ];
    expect(gemini.screen.exchange(lines).reply).toBe("Done.");
  },
);
