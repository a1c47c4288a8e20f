/** A host of any release must be able to hand over to today's yard. RECORD=1 saves the state that today's hands over. */
import { expect, test } from "bun:test";
import { closeSync, openSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readState, writeState } from "../../src/host/keeper/state-file.ts";
import { STATE_FORMAT } from "../../src/host/renewal/handover.ts";
import { CHECK_PASSED, CHECK_RENEWAL_COMMAND } from "../../src/protocol/words.ts";
import { OWN_AGENT, ownAgent } from "../support/own-agent.ts";
import { addTrustedProject } from "../support/projects.ts";
import { tryRenewal } from "../support/renewal.ts";
import { Machine, startYard } from "../support/yard.ts";

const STATES = join(import.meta.dir, "states");

async function record(path: string) {
  await using yard = await startYard({ env: { PATH: "/usr/bin:/bin" } });
  writeFileSync(join(yard.userHome, ".bash_profile"), "PS1='$ '");
  const [busy, ended] = [await yard.newShell(), await yard.newShell()];
  await ended.exec("exit 3");
  const agent = await ownAgent(yard, await addTrustedProject(yard, "shop", OWN_AGENT), "own");
  await agent.pose("May I?");
  using _controller = await agent.attach({ typist: "tab" });
  const calls = [busy.exec("echo one; sleep 600"), busy.wait({ match: "two" })];
  await busy.shows(/^one$/m);
  const copier = join(yard.dir, "copier");
  writeFileSync(copier, `#!/bin/sh\ncat /dev/stdin > '${path}'`, { mode: 0o755 });
  await tryRenewal(yard, copier);
  await busy.close();
  await Promise.all(calls);
}

if (process.env.RECORD) await record(join(STATES, `format-${STATE_FORMAT}`));

function check(machine: Machine, path: string) {
  const { stdout, stderr } = Bun.spawnSync([machine.binary, CHECK_RENEWAL_COMMAND], {
    env: machine.env,
    stdin: Bun.file(path),
  });
  return `${stdout}${stderr}`.trim();
}

test.each(readdirSync(STATES))("a host's state in %s is restored", async (name) => {
  await using machine = new Machine();
  expect(check(machine, join(STATES, name))).toBe(CHECK_PASSED);
});

test("a state in a later format, or with a part missing, is refused by name", async () => {
  await using machine = new Machine();
  using files = new DisposableStack();
  const state = readState(files.adopt(openSync(join(STATES, "format-1"), "r"), closeSync));
  const changed = (name: string, change: object) => {
    writeState(files.adopt(openSync(join(machine.dir, name), "w"), closeSync), { ...state, ...change });
    return check(machine, join(machine.dir, name));
  };

  expect(changed("later", { format: STATE_FORMAT + 1 })).toContain(`has format ${STATE_FORMAT + 1}`);
  expect(changed("partial", { host: { ...state.host, calls: null } })).toContain(
    "host.calls is not as this yard expects",
  );
});
