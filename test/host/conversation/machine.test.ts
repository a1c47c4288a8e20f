/** The state machine against made-up agents whose reports and screens are late, doubled, missing, reordered or a subagent's. */
import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { advance, initialState } from "../../../src/host/conversation/machine.ts";

const KINDS = {
  announcing: { reports: true, announces: true, contested: false },
  reporting: { reports: true, announces: false, contested: false },
  silent: { reports: false, announces: false, contested: false },
};

/** When a report arrives, after the moment at which it was sent: never, once or twice. */
const delays = fc.oneof(fc.constant([5]), fc.array(fc.constantFrom(5, 400, 7000, 40_000), { maxLength: 2 }));
const plans = fc.array(
  fc.record({
    fate: fc.constantFrom("replied", "replied", "failed", "interrupted", "not_taken"),
    repeats: fc.boolean(),
    began: delays,
    finished: delays,
    /** Whether any look catches it at work, and whether the message is still on the screen at the end. */
    seen: fc.boolean(),
    scrolled: fc.boolean(),
    lullMs: fc.constantFrom(0, 0, 300, 31_000),
    subagent: fc.option(fc.constantFrom(50, 3000, 20_000)),
    asks: fc.array(fc.constantFrom("yard", "key", "hook", "resize"), { maxLength: 2 }),
  }),
  { minLength: 1, maxLength: 6 },
);

/** Plays the turns one after another, each as soon as the machine is ready for it. */
function play(kind, planned) {
  const traits = KINDS[kind];
  let state = initialState(traits, "t", 0);
  let [now, wakeAt, shown, message] = [0, null, null, ""];
  const [due, turns, subjects, sessions] = [[], new Map(), new Map(), new Set()];

  function note(evidence) {
    const before = structuredClone(state);
    const step = advance(state, evidence, now);
    expect(state).toEqual(before);
    ({ wakeAt } = step);
    // As a renewal saves it.
    state = JSON.parse(JSON.stringify(step.state));
    for (const effect of step.effects) {
      if (effect.type === "turn") turns.set(effect.turn.id, effect.turn);
      if (effect.type === "session") sessions.add(effect.session);
    }
    const { question, request } = state.posed ?? {};
    if (!question?.choices.length) return;
    if (request) expect(question.text).toBe(request);
    expect(subjects.getOrInsert(question.id, question.text)).toBe(question.text);
  }
  function pass(ms, stop = () => false) {
    for (const end = now + ms; now < end && !stop(); ) {
      due.sort((a, b) => a.at - b.at);
      now = Math.min(end, wakeAt ?? end, due[0]?.at ?? end);
      note(due[0]?.at === now ? due.shift().evidence(now) : { type: "tick" });
    }
  }
  const draw = (view, exchange = shown) => {
    shown = exchange;
    note({ type: "screen", view: { input: "empty", busy: false, dialog: null, ...view }, exchange, tail: "" });
  };
  const report = (after, made) => {
    for (const ms of after) due.push({ at: now + ms, evidence: (at) => ({ type: "report", report: made(at) }) });
  };

  function ask(subject, answerer) {
    const choices = [{ id: "1", label: "Yes", effect: "allow" }];
    if (traits.announces)
      note({ type: "asked", request: subject, ask: { kind: "permission", text: subject, choices } });
    draw({ input: null, dialog: { text: subject, choices } });
    pass(5000, () => state.posed);
    const { id, text } = state.posed.question;
    expect(text).toBe(subject);
    if (answerer === "resize") {
      note({ type: "resized" });
      draw({ input: null, dialog: { text: subject.slice(1), choices } });
      expect(state.posed.question.id).toBe(id);
    }
    if (!traits.announces || answerer === "key") note({ type: "key", stroke: "enter" });
    else note({ type: answerer === "hook" ? "withdrawn" : "decided", request: subject, denied: false });
    expect(state.posed?.question.id).not.toBe(id);
    draw({ busy: true });
  }

  draw({});
  if (traits.announces) note({ type: "report", report: { type: "session", session: "main" } });
  const ids = planned.map((plan, index) => {
    pass(3_600_000, () => state.phase === "ready" || state.posed);
    // Nothing tells a late announcement of a message from that of its repeat.
    if (!(plan.repeats && message && !traits.announces)) message = `message ${index}`;
    const [text, turn, reply] = [message, `turn ${index}`, `reply ${index}`];
    pass(200);
    note({ type: "key", stroke: "enter" });
    note({ type: "submitted", message: text });
    const { id } = state.turns.at(-1);
    const beganAt = now;
    if (plan.fate === "not_taken") {
      draw({ input: "draft", draft: text });
      return id;
    }
    if (traits.announces) report(plan.began, () => ({ type: "began", turn, message: text, session: "main" }));
    const asked = { message: text, ending: null, reply: "", whole: true };
    if (plan.seen) draw({ busy: true }, asked);
    if (plan.lullMs && !traits.announces) {
      draw({}, asked);
      pass(plan.lullMs);
      draw({ busy: true });
    }
    if (plan.subagent && kind === "reporting") {
      const child = {
        type: "finished",
        turn: `child ${index}`,
        session: "child",
        message: "a part",
        reply: "the child's",
        doubtful: true,
      };
      report([plan.subagent], () => child);
    }
    pass(100);
    for (const [place, answerer] of plan.asks.entries()) ask(`run ${index}.${place}`, answerer);
    if (plan.fate === "interrupted") note({ type: "key", stroke: "interrupt" });
    else if (traits.announces || (traits.reports && plan.fate === "replied")) {
      const named = (at) => (traits.announces ? {} : { message: text, ageMs: at - beganAt });
      report(plan.finished, (at) => ({
        type: "finished",
        turn,
        session: "main",
        reply,
        failed: plan.fate === "failed",
        ...named(at),
      }));
    }
    draw({}, { message: plan.scrolled ? null : text, ending: plan.fate, reply, whole: !plan.scrolled });
    return id;
  });
  pass(3_600_000);
  return { turns: ids.map((id) => turns.get(id)), sessions, state };
}

test.each(Object.keys(KINDS))(
  "of an agent that is %s, no turn gets another's reply, no ok lacks proof, and no question another's id",
  (kind) => {
    fc.assert(
      fc.property(plans, (planned) => {
        const { turns, sessions, state } = play(kind, planned);
        expect([...sessions].filter((session) => session !== "main")).toEqual([]);
        expect(state.phase === "ready" || state.posed !== null).toBe(true);
        for (const [index, { ending, reply }] of turns.entries()) {
          const { fate, seen, began, finished } = planned[index];
          if (reply) expect(reply.text).toBe(`reply ${index}`);
          if (ending === "replied") expect(fate).toBe("replied");
          const undisturbed =
            seen && planned.every((plan) => [...plan.began, ...plan.finished].every((ms) => ms === 5));
          if (undisturbed && began.length > 0 && finished.length > 0) expect(ending).toBe(fate);
        }
      }),
      { seed: 20, numRuns: Number(process.env.RUNS ?? 150) },
    );
  },
);
