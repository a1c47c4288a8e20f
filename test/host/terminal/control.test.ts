import { expect, test } from "bun:test";
import { CONTROL_GRACE_MS, LINE_PAUSE_MS, TYPING_GUARD_MS } from "../../../src/protocol/limits.ts";
import { DRIVER, GUEST, MEMBER, OWNER, rig } from "./rig.ts";

const roles = (...viewers) => viewers.map((viewer) => viewer.control().role);
const audited = (t) => t.events.filter(({ type }) => type === "audit").map(({ action, user }) => `${action} ${user}`);

test("the first viewer that may drive gets control; observers neither type nor resize", async () => {
  const t = rig();
  const viewers = [t.attach(GUEST), t.attach(OWNER, { watch: true }), t.attach(MEMBER), t.attach(OWNER)];
  expect(roles(...viewers)).toEqual(["observer", "observer", "controller", "observer"]);
  const observer = viewers[3];
  observer.type("rm");
  observer.say({ type: "resize", cols: 10, rows: 10 });
  viewers[0].ask("request");
  expect(observer.frames("error").map(({ code }) => code)).toEqual(["not_controller", "not_controller"]);
  expect(viewers[0].frames("error")).toMatchObject([{ code: "forbidden" }]);
  expect([t.pty.writes, t.pty.sizes, observer.credited]).toEqual([[], [], 2]);
  expect(observer.control().viewers).toHaveLength(4);
});

test("the owner and the controller's own user take control at once", () => {
  const t = rig();
  const [first, second, owner] = [t.attach(MEMBER), t.attach(MEMBER), t.attach(OWNER)];
  second.ask("request");
  expect(roles(first, second, owner)).toEqual(["observer", "controller", "observer"]);
  owner.ask("request");
  expect(roles(first, second, owner)).toEqual(["observer", "observer", "controller"]);
});

test("a member must ask for control, the controller grants or denies it, and each step is audited", () => {
  const t = rig();
  const [owner, member, driver] = [t.attach(OWNER), t.attach(MEMBER), t.attach(DRIVER)];
  for (const viewer of [member, member, driver]) viewer.ask("request");
  const [first, second] = owner.control().requests;
  expect([first.user, second.user]).toEqual(["member", "driver"]);

  member.ask("grant", first.id);
  owner.ask("deny", first.id);
  owner.ask("grant", first.id);
  expect(member.frames("error").map(({ code }) => code)).toEqual(["not_controller", "control_denied"]);
  expect(owner.frames("error")).toMatchObject([{ code: "not_found" }]);
  owner.ask("grant", second.id);
  expect(roles(owner, member, driver)).toEqual(["observer", "observer", "controller"]);
  driver.ask("release");
  expect(owner.control()).toMatchObject({ controller: null, requests: [] });
  expect(audited(t)).toEqual([
    "control.taken owner",
    "control.requested member",
    "control.requested driver",
    "control.denied owner",
    "control.granted owner",
    "control.released driver",
  ]);
});

test("a request for control ends when it is withdrawn or its viewer leaves", () => {
  const t = rig();
  const [owner, member, driver] = [t.attach(OWNER), t.attach(MEMBER), t.attach(DRIVER)];
  member.ask("request");
  driver.ask("request");
  member.ask("release");
  driver.detach();
  expect(owner.control()).toMatchObject({ role: "controller", requests: [] });
});

test("a reload keeps control; a holder that stays away loses it to whoever asked", async () => {
  const t = rig();
  t.attach(MEMBER).detach();
  await t.clock.advance(CONTROL_GRACE_MS - 1);
  const driver = t.attach(DRIVER);
  driver.ask("request");
  const reloaded = t.attach(MEMBER);
  await t.clock.advance(CONTROL_GRACE_MS);
  expect(roles(reloaded, driver)).toEqual(["controller", "observer"]);

  reloaded.detach();
  await t.clock.advance(CONTROL_GRACE_MS);
  expect(roles(driver)).toEqual(["controller"]);
  expect(audited(t).slice(-2)).toEqual(["control.released member", "control.taken driver"]);
});

test("a script is refused while another user has control, unless the owner forces it", async () => {
  const t = rig();
  t.attach(MEMBER);
  const sends = [
    t.send({ keys: ["a"] }, OWNER),
    t.send({ keys: ["b"], force: true }, DRIVER),
    t.send({ keys: ["c"], force: true }, OWNER),
    t.send({ keys: ["d"] }, MEMBER),
  ];
  await t.clock.advance(200);
  expect(sends.map(({ error }) => error?.code)).toEqual(["controlled", "controlled", undefined, undefined]);
  expect(t.written()).toEqual(["c", "d"]);
});

test("a script keeps out for 3 s after typing, but not after focus and mouse reports", async () => {
  const t = rig();
  const viewer = t.attach();
  viewer.type("echo dra");
  await t.clock.advance(TYPING_GUARD_MS - 1);
  const early = t.send({ keys: ["x"] });
  await t.clock.advance(1);
  for (const report of ["\x1b[I", "\x1b[<35;10;12M\x1b[<0;1;1m", "\x1b[M !!"]) viewer.type(report);
  const late = t.send({ keys: ["x"] });
  await t.clock.advance(100);
  expect([early.error?.code, late.value]).toEqual(["controlled", { offset: 0, pasted: false }]);
});

test("a request for control after the line waits for the holder's Enter, or for a pause in its typing", async () => {
  const t = rig();
  const [laptop, phone] = [t.attach(OWNER), t.attach(OWNER)];
  const afterLine = { type: "control", action: "request", afterLine: true };
  laptop.type("l");
  phone.say(afterLine);
  await t.clock.advance(LINE_PAUSE_MS - 1);
  laptop.type("s");
  await t.clock.advance(LINE_PAUSE_MS - 1);
  expect(roles(laptop, phone)).toEqual(["controller", "observer"]);
  laptop.type("\r");
  expect(roles(laptop, phone)).toEqual(["observer", "controller"]);

  phone.type("y");
  laptop.say(afterLine);
  await t.clock.advance(LINE_PAUSE_MS);
  expect(roles(laptop, phone)).toEqual(["controller", "observer"]);
  expect(t.written()).toEqual(["l", "s", "\r", "y"]);
});

test("a viewer that leaves while it waits for the end of a line does not get control", () => {
  const t = rig();
  const [laptop, phone] = [t.attach(OWNER), t.attach(OWNER)];
  laptop.type("l");
  phone.say({ type: "control", action: "request", afterLine: true });
  phone.detach();
  laptop.type("\r");
  expect(roles(laptop)).toEqual(["controller"]);
});

test("a crowd hears of many arrivals as one, while a change of one's own role never waits", async () => {
  const t = rig();
  const controller = t.attach(MEMBER);
  const crowd = Array.from({ length: 200 }, () => t.attach(GUEST));
  const owner = t.attach(OWNER);
  owner.ask("request");
  expect(roles(controller, owner, ...crowd)).toEqual(["observer", "controller", ...crowd.map(() => "observer")]);

  crowd.pop().detach();
  await t.clock.advance(1000);
  const all = [controller, owner, ...crowd];
  for (const viewer of all)
    expect(viewer.control()).toMatchObject({ controller: { user: "owner" }, viewers: { length: 201 } });
  expect(all.flatMap((viewer) => viewer.frames("control")).length).toBeLessThan(3 * all.length);
});
