import { afterEach, beforeEach, expect, jest, test } from "bun:test";
import { ViewerControl } from "../../src/viewer/control.ts";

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
