import { type Command, InvalidArgumentError, Option } from "commander";
import { createClient, type Input, type Terminal } from "../../client/index.ts";
import { messageOf } from "../../protocol/errors.ts";
import { DEFAULT_PAGE_ITEMS } from "../../protocol/limits.ts";
import { KINDS, STATES } from "../../protocol/words.ts";
import { EXIT, Exit, exitCodeOf } from "../exit.ts";
import { choice, integer, recordCommand } from "../flags.ts";
import { everything, type ListFlags, listCommand, printList } from "../lists.ts";
import { type JsonFlag, note, print, printJson, report } from "../output.ts";
import { projectFilter } from "../place.ts";
import { describeQuestion } from "../questions.ts";
import { printFields, printTable, relative } from "../table.ts";
import { kindOf, stateOf, statusOf, TERMINAL_COLUMNS } from "../terminal-table.ts";

async function list(flags: ListFlags & Input<"listTerminals"> & { all?: boolean }): Promise<void> {
  const client = createClient();
  const { kind, host } = flags;
  const state = flags.state ?? (flags.all || flags.json ? undefined : "live");
  const project = await projectFilter(client, flags.project);
  const usual = state === "live" && !flags.state && !flags.limit && !flags.cursor;
  const also = async (only: Input<"listTerminals">): Promise<Terminal[]> =>
    usual ? everything((paging) => client.terminals.list({ ...paging, ...only, kind, host, project })) : [];
  const [interrupted, unseen] = await Promise.all([also({ offered: true }), also({ unseen: true })]);
  await printList(
    // Ended terminals pile up without bound, so a list that has them comes a page at a time.
    { limit: state === "live" || flags.all ? undefined : DEFAULT_PAGE_ITEMS, ...flags },
    async (paging) => {
      const page = await client.terminals.list({ ...paging, state, kind, host, project });
      const once = new Map([...page.items, ...unseen, ...interrupted].map((each) => [each.id, each]));
      return page.next ? page : { ...page, items: [...once.values()] };
    },
    TERMINAL_COLUMNS,
    state === "live" ? "No live terminals. `yard new` opens one; --all lists ended ones too." : "No terminals.",
  );
  if (interrupted.length > 0) {
    const [count, them] =
      interrupted.length === 1 ? ["1 terminal was", "it"] : [`${interrupted.length} terminals were`, "them"];
    note(`${count} interrupted. \`yard resume --all\` brings ${them} back; add --dismiss to stop listing ${them}.`);
  }
}

async function show(ref: string, flags: JsonFlag): Promise<void> {
  const client = createClient();
  const terminal = await client.terminals.get(ref);
  // Read again by the route that counts it as shown, for `yard answer`.
  if (terminal.question && terminal.reachable)
    terminal.question = (await client.terminals.question(terminal.id)).question;
  if (flags.json) return void printJson(terminal);
  printFields({
    ID: terminal.id,
    Name: terminal.name,
    Title: terminal.title,
    Kind: kindOf(terminal),
    State: stateOf(terminal),
    Status: statusOf(terminal)?.text,
    "Last turn": terminal.ending?.replace("_", " "),
    "Waits for": terminal.waitsFor,
    Failure: terminal.failure,
    Session: terminal.session,
    Model: terminal.model,
    Mode: terminal.mode,
    "Resumed from": terminal.resumedFrom,
    "Resumed as": terminal.resumedAs,
    Host: terminal.hostName,
    Project: terminal.projectName,
    Branch: terminal.branch,
    Directory: terminal.cwd,
    Process: terminal.pid,
    Size: `${terminal.cols}×${terminal.rows}`,
    Output: `${terminal.outputBytes} bytes`,
    Owner: terminal.ownerName,
    Sharing: terminal.sharing,
    Keep: terminal.keep ? "yes" : "no",
    Capture: terminal.capture,
    Opened: relative(terminal.createdAt),
    Ended: terminal.endedAt && relative(terminal.endedAt),
  });
  if (terminal.question) print(`\n${describeQuestion(terminal.question)}`);
}

/** Closes every one that it can, and then fails if it could not close them all. */
async function close(refs: string[], flags: JsonFlag): Promise<void> {
  const { terminals } = createClient();
  const results = await Promise.allSettled(refs.map((ref) => terminals.close(ref)));
  for (const result of results) {
    if (result.status === "fulfilled") report(flags, result.value, `Closed ${result.value.name}.`);
  }
  const errors = results.flatMap((result) => (result.status === "rejected" ? [result.reason] : []));
  if (errors.length > 0) throw new Exit(exitCodeOf(errors[0]), errors.map(messageOf).join("\n"), errors[0]);
}

async function search(words: string[], { json, ...flags }: JsonFlag & Omit<Input<"search">, "q">): Promise<void> {
  const client = createClient();
  const found = await client.search({
    ...flags,
    q: words.join(" "),
    project: await projectFilter(client, flags.project),
  });
  if (json) printJson(found);
  else if (found.items.length > 0) {
    printTable(found.items, { ID: (row) => row.terminal, NAME: (row) => row.name, TEXT: (row) => row.text });
  }
  if (found.truncated) note("There are more matches. Narrow the search, or raise --limit.");
  if (found.unreachable.length > 0) note(`Not searched, because unreachable: ${found.unreachable.join(", ")}`);
  if (found.items.length === 0 && !json) throw new Exit(EXIT.failed, "No terminal shows that text.");
}

/** The byte that "ctrl-]", "C-a" or "^b" sends. Ctrl-[ is Escape, which begins every arrow key. */
function controlKey(text: string): number {
  const key = /^(?:ctrl[-+]|c-|\^)([a-z\\\]^_])$/i.exec(text)?.[1];
  if (!key) throw new InvalidArgumentError("Give ctrl- and a letter or one of \\ ] ^ _, such as ctrl-b.");
  return key.toUpperCase().charCodeAt(0) - 64;
}

const ATTACH_KEYS = `
Press Ctrl-] and then:
  d      detach; the terminal keeps running
  s      switch: pick another terminal from a live list
  a      go to the next terminal that needs you
  c, r   ask for control, or release it
  y, n   grant or deny someone's request for control
  w      see who is watching
Ctrl-] twice types it. While you watch a larger terminal, the arrow keys move over it.`;

export function addTerminals(program: Command): void {
  listCommand(program, "ls", "List terminals")
    .option("-a, --all", "ended ones too, which --json always has, and every page")
    .addOption(choice("--state <state>", "only in this state", ["live", "ended", ...STATES]))
    .addOption(choice("--kind <kind>", "only of this kind", KINDS))
    .option("-p, --project <project>", "only in this project")
    .option("--host <host>", "only on this host")
    .action(list);
  program
    .command("attach [terminal]")
    .description("Use a terminal in this window, or pick one; Ctrl-] d detaches")
    .option("--watch", "only watch, even if nobody is driving")
    .addOption(new Option("--take", "ask for control at once if someone has it").conflicts("watch"))
    .option("--no-predict", "on a slow line, show keys only once the program has echoed them")
    .addOption(
      new Option("--detach-key <key>", "use this key instead of ctrl-]").argParser(controlKey).env("YARD_DETACH_KEY"),
    )
    .addHelpText("after", ATTACH_KEYS)
    .action(async (ref: string | undefined, flags) => {
      const client = createClient();
      const named = ref === undefined ? undefined : client.terminals.get(ref);
      const [terminal, { attach }] = await Promise.all([named, import("../attach/attach.ts")]);
      await attach(client, terminal?.parked ? await client.terminals.resume(terminal.id, {}) : terminal, flags);
    });
  recordCommand(program, "show <terminal>", "Describe a terminal").action(show);
  recordCommand(program, "rename <terminal> <name>", "Rename a terminal").action(
    async (ref: string, name: string, flags: JsonFlag) => {
      const terminal = await createClient().terminals.update(ref, { name });
      report(flags, terminal, `${terminal.id} is now called ${terminal.name}.`);
      if (terminal.warning) note(terminal.warning);
    },
  );
  recordCommand(program, "keep <terminal>", "Never close a terminal for being idle")
    .option("--off", "let it expire again")
    .action(async (ref: string, flags: JsonFlag & { off?: boolean }) => {
      const terminal = await createClient().terminals.update(ref, { keep: !flags.off });
      report(flags, terminal, `${terminal.name} ${terminal.keep ? "is kept" : "may expire"} when idle.`);
    });
  recordCommand(program, "close <terminal...>", "Close terminals and end their processes").action(close);
  recordCommand(program, "search <text...>", "Find text in the screens, history and conversations of all terminals")
    .option("-p, --project <project>", "only in this project")
    .option("--host <host>", "only on this host")
    .option("--limit <count>", "at most this many matches", integer(1))
    .action(search);
  recordCommand(program, "handoff <terminal>", "Open a terminal in the desktop's own terminal program").action(
    async (ref: string, flags: JsonFlag) => {
      const opened = await createClient().terminals.handoff(ref);
      report(flags, opened, `Opened in ${opened.program}.`);
    },
  );
}
