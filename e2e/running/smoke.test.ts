/** The main job, through the CLI alone, in terms that hold on Linux, macOS and Windows. */

import { expect, test } from "bun:test";
import { postLink } from "../support/cookies.ts";
import { until } from "../support/poll.ts";
import { alive } from "../support/processes.ts";
import { Machine } from "../support/yard.ts";

const ENV = { darwin: { SHELL: "/bin/zsh" }, win32: { ...process.env, SHELL: undefined } }[process.platform as string];

test("yard starts, serves its page, and keeps a shell through a stop and a restart", async () => {
  await using machine = new Machine({ env: ENV });
  // Without it, zsh offers to write one.
  await Bun.write(`${machine.userHome}/.zshrc`, "");
  const yard = async (...args: string[]) => {
    const { exitCode, stdout, stderr } = await machine.cli(args);
    expect(exitCode, `yard ${args.join(" ")}: ${stderr}`).toBe(0);
    return stdout;
  };
  const start = async () => JSON.parse(await yard("start", "--enable-shell", "--port", "0", "--json"));
  // bash, zsh and PowerShell all read this line alike.
  const multiplies = async (by: number) => {
    await yard("send", "smoke", `echo "is-$((6*${by}))"`);
    await until(async () => (await yard("read", "smoke")).includes(`is-${6 * by}`));
  };

  const first = await start();
  const login = await postLink(first.link.url);
  const page = await fetch(first.url, { headers: { cookie: login.headers.getSetCookie()[0].split(";")[0] } });
  const script = /src="([^"]+\.js)"/.exec(await page.text())[1];
  expect((await fetch(`${first.url}/${script}`)).headers.get("content-type")).toContain("javascript");

  const { pid } = JSON.parse(await yard("new", "smoke", "--json"));
  await until(async () => (await yard("read", "smoke")).trim(), "a prompt");
  await multiplies(7);
  if (process.platform !== "win32") expect(await yard("exec", "smoke", "--", "echo $$")).toBe(`${pid}\n`);

  await yard("stop");
  expect((await start()).hostPid).toBe(first.hostPid);
  await multiplies(8);
  // Only on Linux can a host be renewed under a live terminal, so the exit code differs.
  expect((await machine.cli(["restart"])).stdout).toContain("now runs");
  await multiplies(9);

  await yard("close", "smoke");
  await yard("stop", "--all");
  await until(() => ![pid, first.hostPid].some(alive));
});
