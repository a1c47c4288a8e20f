import { assemble } from "../../../src/host/residents.ts";
import { Answer, Exec, ScreenQuery, Send, Wait } from "../../../src/protocol/scripting.ts";

export const OWNER = { id: "owner", name: "owner", owner: true, canDrive: true };
export const MEMBER = { id: "member", name: "member", owner: false, canDrive: true };
export const DRIVER = { id: "driver", name: "driver", owner: false, canDrive: true };
export const GUEST = { id: "guest", name: "guest", owner: false, canDrive: false };

const settle = () => new Promise((resolve) => setImmediate(resolve));

export class FakeClock {
  time = 0;
  timers = new Set();

  now() {
    return this.time;
  }

  after(ms, run) {
    const timer = { at: this.time + Math.max(0, ms), run };
    this.timers.add(timer);
    return () => this.timers.delete(timer);
  }

  /** Runs every timer that comes due, letting promises settle between them. */
  async advance(ms = 0) {
    const end = this.time + ms;
    for (;;) {
      await settle();
      const [next] = [...this.timers].filter(({ at }) => at <= end).sort((a, b) => a.at - b.at);
      if (!next) break;
      this.timers.delete(next);
      this.time = Math.max(this.time, next.at);
      next.run();
    }
    this.time = end;
  }
}

/** A terminal on a PTY and a clock that the test plays. */
export function rig({
  kind = "agent",
  batch,
  marks = null,
  scrollback = 100,
  cols = 80,
  rows = 24,
  prompt,
  provider,
  reports = false,
  contested = false,
  /** What `save()` gave in another rig, and when. */
  saved,
  time = 0,
} = {}) {
  const clock = Object.assign(new FakeClock(), { time });
  const events = [];
  let program = null;
  const pty = {
    pid: 4242,
    paused: false,
    /** Set to a pending promise for a program that does not read. */
    taken: Promise.resolve(),
    unread: 0,
    stalled: false,
    mode: { canonical: false, echo: false, maxLineBytes: 4095 },
    writes: [],
    sizes: [],
    write(bytes) {
      pty.writes.push({ text: Buffer.from(bytes).toString(), at: clock.time });
      return pty.taken.then(() => 0);
    },
    resize: (cols, rows) => pty.sizes.push([cols, rows]),
    pause: () => Object.assign(pty, { paused: true }),
    resume: () => Object.assign(pty, { paused: false }),
    lineMode: () => pty.mode,
    unreadInput: () => pty.unread,
    isStalled: () => pty.stalled,
    hasForegroundJob: () => false,
    foreground: () => [],
    lineage: () => [],
    hasJobs: () => false,
    excuseHelpers() {},
    listening: async () => ({ ports: [], processes: 1 }),
    cwd: () => null,
    close: async () => program.exit({ exitCode: null, signal: "SIGHUP" }),
  };
  const options = {
    ...{ id: "t", kind, cwd: "/", shell: null, marks, cols, rows, scrollback, keep: false, batch, clock },
    ...saved?.terminal.options,
    spawn(given) {
      program = given;
      return pty;
    },
    emit: (event) => events.push(event),
    printed() {},
  };
  const agent = prompt || provider ? { provider, reports, contested, prompt } : undefined;
  const { terminal, watchers, scripts } = assemble(options, agent, saved);

  function attach(actor = OWNER, { room = Number.POSITIVE_INFINITY, ...options } = {}) {
    const viewer = {
      room,
      /** Frames, and output as strings, in order. */
      got: [],
      credited: 0,
      closed: null,
      data(bytes) {
        viewer.room -= bytes.length;
        viewer.got.push(Buffer.from(bytes).toString("latin1"));
      },
      frame: (frame) => viewer.got.push(frame),
      inputDone: (bytes) => Object.assign(viewer, { credited: viewer.credited + bytes }),
      close: (code) => Object.assign(viewer, { closed: code }),
      frames: (type) => viewer.got.filter((item) => item.type === type),
      chunks: () => viewer.got.filter((item) => typeof item === "string"),
      output: () => viewer.chunks().join(""),
      control: () => viewer.frames("control").at(-1),
      type: (text) => handle.input(Buffer.from(text)),
      say: (frame) => handle.frame(frame),
      ask: (action, id) => handle.frame({ type: "control", action, viewer: id }),
      detach: () => handle.detach(),
      open(bytes) {
        viewer.room += bytes;
        handle.drained();
      },
    };
    const handle = terminal.attach({ terminal: "t", actor, ack: false, watch: false, ...options }, viewer);
    return viewer;
  }

  /** A promise whose outcome can be looked at while the clock stands still. */
  function track(promise) {
    const outcome = {};
    promise.then(
      (value) => Object.assign(outcome, { value }),
      (error) => Object.assign(outcome, { error }),
    );
    return outcome;
  }

  const { signal: open } = new AbortController();
  return {
    clock,
    pty,
    terminal,
    watchers,
    save: () => ({ terminal: { ...terminal.save(), watchers: watchers.save() }, scripts: scripts.save() }),
    events,
    attach,
    written: () => pty.writes.map(({ text }) => text),
    status: () => terminal.describe().status,
    exit: (exitCode = 0) => program.exit({ exitCode, signal: null }),
    async print(text) {
      if (text.length) program.data(Buffer.from(text));
      await clock.advance();
    },
    /** Prints chunk after chunk for as long as the PTY is not paused. Returns how many it printed. */
    async flood(chunk, most) {
      let count = 0;
      for (; count < most && !pty.paused; count++) await this.print(chunk);
      return count;
    },
    send: (request, actor = OWNER, signal = open) => track(scripts.send(actor, Send.parse(request), signal)),
    answer: (request) => track(scripts.answer(OWNER, Answer.parse(request), open)),
    wait: (request, signal = open) => track(scripts.wait(Wait.parse(request), signal)),
    exec: (command) => track(scripts.exec(OWNER, Exec.parse({ command }), open)),
    read: () => track(scripts.read(ScreenQuery.parse({}))),
  };
}
