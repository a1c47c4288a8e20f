import { afterEach, beforeEach, expect, jest, test } from "bun:test";
import { ViewerControl } from "../../../src/client/viewer/control.ts";

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

const viewer = (id, user = "owner") => ({ id, user, name: user, canDrive: true });
const [here, again, phone, member] = [viewer("here"), viewer("again"), viewer("phone"), viewer("other", "member")];

function attached(controller, { eager = true } = {}) {
  const heard = { actions: [], typed: "", events: [], sendAnyway: undefined };
  const control = new ViewerControl({
    send: (frame) => heard.actions.push(frame.action),
    input: (bytes) => Object.assign(heard, { typed: heard.typed + Buffer.from(bytes) }),
    eager: () => eager,
    refused: () => heard.events.push("refused"),
    unsent: (sendAnyway) => Object.assign(heard, { sendAnyway }),
  });
  let me = here;
  const announce = (controller, requests = []) => {
    const role = controller === me ? "controller" : "observer";
    control.update({ type: "control", role, controller, requests, viewers: [me, phone, member] });
  };
  const returns = (controller) => {
    me = again;
    control.ready(me.id);
    announce(controller);
  };
  control.ready(me.id);
  announce(controller);
  return { control, heard, announce, returns, type: (text) => control.type(Buffer.from(text)) };
}

test("keys typed during a brief outage are sent when it ends", () => {
  const { control, heard, returns, type } = attached(here);
  control.dropped();
  type("l");
  type("s");
  expect(heard.typed).toBe("");
  returns(again);
  expect(heard.typed).toBe("ls");
});

test("keys from a long outage are sent only once the user confirms", () => {
  const { control, heard, returns, type } = attached(here);
  control.dropped();
  type("y\r");
  jest.advanceTimersByTime(60_000);
  returns(again);
  expect(heard.typed).toBe("");
  heard.sendAnyway();
  expect(heard.typed).toBe("y\r");
});

test("a viewer takes control back from its own dead socket", () => {
  const { control, heard, returns, announce, type } = attached(here);
  control.dropped();
  type("x");
  returns(here);
  expect(heard.actions).toEqual(["request"]);
  announce(again);
  expect(heard.typed).toBe("x");
});

test("an observer's keys are refused, online or not", () => {
  const { control, heard, returns, type } = attached(member);
  type("a");
  control.dropped();
  type("b");
  returns(again);
  expect(heard).toMatchObject({ typed: "", events: ["refused", "refused"] });
});

test("borrowed control is given back after a pause, but not during an upload", async () => {
  const { control, heard, announce } = attached(null, { eager: false });
  const borrowed = control.borrow();
  announce(here);
  expect(await borrowed).toBe(true);
  await control.during(() => jest.advanceTimersByTime(60_000));
  expect(heard.actions).toEqual(["request"]);
  jest.advanceTimersByTime(60_000);
  expect(heard.actions).toEqual(["request", "release"]);
});

test("borrowing control from another user becomes a request", async () => {
  const { control, heard, announce } = attached(member);
  const borrowed = control.borrow();
  announce(member, [here]);
  expect(await borrowed).toBe(false);
  expect(heard.actions).toEqual(["request"]);
});

test("a laptop takes control back from its user's phone, but not after another user", () => {
  for (const [taker, actions] of [
    [phone, ["request"]],
    [member, []],
  ]) {
    const { heard, announce } = attached(here);
    announce(taker);
    announce(null);
    expect(heard.actions).toEqual(actions);
  }
});

test("a key takes control from the same user's phone, and the whole line follows", () => {
  const { heard, announce, type } = attached(here);
  announce(phone);
  for (const key of "ls\r") type(key);
  jest.advanceTimersByTime(1000);
  expect(heard).toMatchObject({ actions: ["request"], typed: "", events: [] });
  announce(here);
  expect(heard.typed).toBe("ls\r");
});

test("a key takes vacant control, unless the user gave control up", () => {
  const { control, heard, announce, type } = attached(null, { eager: false });
  type("a");
  jest.advanceTimersByTime(1);
  announce(here);
  control.release();
  announce(null);
  type("b");
  jest.advanceTimersByTime(1000);
  expect(heard).toMatchObject({ actions: ["request", "release"], typed: "a", events: ["refused"] });
});

test("once the start of a line is refused, so is its rest, although control has come meanwhile", () => {
  const { heard, announce, type } = attached(member);
  type("rm -r old/");
  announce(here);
  for (const keys of ["build", "\r", "ls\r"]) type(keys);
  expect(heard.typed).toBe("ls\r");
});

test("the rest of a line does not run without its start, which a long outage kept back", () => {
  const { control, heard, returns, type } = attached(here);
  control.dropped();
  type("echo ");
  jest.advanceTimersByTime(60_000);
  returns(again);
  type("reboot\r");
  expect(heard.typed).toBe("");
});

test.each([
  ["\r\n$ ", ""],
  ["\r$ echo ", "reboot\r"],
])("after control was taken in mid-line, its rest is sent only if the start was not entered (%j)", (printed, sent) => {
  const { control, heard, announce, type } = attached(here);
  control.recover({ keys: [Buffer.from("re")], since: Date.now(), midLine: true });
  announce(phone);
  control.printed(Buffer.from(printed));
  announce(here);
  type("boot\r");
  expect(heard.typed).toBe(sent);
});

test("a phone that loses borrowed control does not take it back to press its Enter", async () => {
  const { control, heard, announce } = attached(phone, { eager: false });
  const borrowed = control.borrow();
  announce(here);
  await borrowed;
  control.recover({ keys: [Buffer.from("\r")], since: Date.now() });
  announce(phone);
  jest.advanceTimersByTime(60_000);
  expect(heard).toMatchObject({ actions: ["request"], typed: "", events: ["refused"] });
});
