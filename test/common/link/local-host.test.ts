import { expect, test } from "bun:test";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { until } from "../../../e2e/support/poll.ts";
import { alive } from "../../../e2e/support/processes.ts";
import { findHome } from "../../../src/common/home/paths.ts";
import { LocalHost } from "../../../src/common/link/local-host.ts";

test("a host that is still starting can be ended, and is never mistaken for the one before it", async () => {
  const home = findHome({ YARD_HOME: mkdtempSync(join(tmpdir(), "yard-link-")) });
  writeFileSync(home.hostPid, `${process.pid}\n`);
  const command = ["sh", "-c", 'echo $$ > "$YARD_HOME/slow.pid"; exec sleep 60'];
  const host = new LocalHost({ home, command, settings: {}, gone() {}, failed() {} });
  const running = host.run();
  const pid = await until(() => Number(readFileSync(join(home.dir, "slow.pid"), "utf8")));

  host.stop();
  await Promise.all([host.endUnlisted(), running]);

  expect([alive(pid), existsSync(home.hostPid)]).toEqual([false, false]);
  rmSync(home.dir, { recursive: true });
});
