import { expect, test } from "bun:test";
import { launchd } from "../../src/cli/autostart/launchd.ts";

test("the launchd job is a property list that keeps odd paths, and leaves the host alone when the server stops", () => {
  const odd = `/Users/é & <o'b>/"x" -- y`;
  const text = launchd.text({ role: "server", yard: [`${odd}/yard`], args: ["serve"], env: { YARD_HOME: odd } });
  const read = "import json, plistlib, sys; print(json.dumps(plistlib.loads(sys.stdin.buffer.read())))";

  expect(
    JSON.parse(Bun.spawnSync(["python3", "-c", read], { stdin: Buffer.from(text) }).stdout.toString()),
  ).toMatchObject({
    Label: "yard.server",
    ProgramArguments: [`${odd}/yard`, "serve"],
    EnvironmentVariables: { YARD_HOME: odd },
    RunAtLoad: true,
    KeepAlive: { SuccessfulExit: false },
    AbandonProcessGroup: true,
  });
  expect(text).not.toContain("XDG_CONFIG_HOME");
});
