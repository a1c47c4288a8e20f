import { expect, test } from "bun:test";
import { stintsOf } from "../../views/settings/drivers.ts";

test("a terminal's turns follow control through a reload, a grant and its end, with scripts' input between", () => {
  const entry = (action, user, more = {}) => ({ action, user, detail: {}, names: { actor: user }, ...more });
  const entries = [
    entry("control.taken", "owner"),
    entry("control.taken", "owner"),
    entry("terminal.sent", "owner"),
    entry("control.granted", "owner", { detail: { to: "u1" }, names: { to: "member" } }),
    entry("terminal.executed", "owner"),
    entry("terminal.sent", "owner"),
    entry("terminal.exited", null),
  ].map((each, at) => ({ ...each, at }));

  expect(stintsOf(entries.reverse()).map(({ name, how, from, to }) => [name, how, from, to])).toEqual([
    ["owner", "sent", 4, 5],
    ["member", "control", 3, 6],
    ["owner", "control", 0, 3],
  ]);
});
