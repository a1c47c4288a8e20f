import { afterEach, beforeEach, expect, jest, test } from "bun:test";
import { Seat } from "../../src/browser/island/seat.ts";

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

const viewer = (id, user = "owner") => ({ id, user, name: user, canDrive: true });
const [here, again, phone, member] = [viewer("here"), viewer("again"), viewer("phone"), viewer("other", "member")];

function seated(controller, { eager = true } = {}) {
  const heard = { actions: [], typed: "", events: [], sendAnyway: undefined };
  const seat = new Seat({
    send: (frame) => heard.actions.push(frame.action),
    input: (bytes) => Object.assign(heard, { typed: heard.typed + Buffer.from(bytes) }),
    eager: () => eager,
    refused: () => heard.events.push("refused"),
    unsent: (sendAnyway) => Object.assign(heard, { sendAnyway }),
  });
  let me = here;
  const control = (controller, requests = []) => {
    const role = controller === me ? "controller" : "observer";
    seat.update({ type: "control", role, controller, requests, viewers: [me, phone, member] });
  };
  const returns = (controller) => {
    me = again;
    seat.ready(me.id);
    control(controller);
  };
  seat.ready(me.id);
  control(controller);
  return { seat, heard, control, returns, type: (text) => seat.type(Buffer.from(text)) };
}

test("keys typed during a brief outage are sent when it ends", () => {
  const { seat, heard, returns, type } = seated(here);
  seat.dropped();
  type("l");
  type("s");
  expect(heard.typed).toBe("");
  returns(again);
  expect(heard.typed).toBe("ls");
});

test("keys from a long outage wait for the user's word", () => {
  const { seat, heard, returns, type } = seated(here);
  seat.dropped();
  type("y\r");
  jest.advanceTimersByTime(60_000);
  returns(again);
  expect(heard.typed).toBe("");
  heard.sendAnyway();
  expect(heard.typed).toBe("y\r");
});

test("a viewer takes control back from its own dead socket", () => {
  const { seat, heard, returns, control, type } = seated(here);
  seat.dropped();
  type("x");
  returns(here);
  expect(heard.actions).toEqual(["request"]);
  control(again);
  expect(heard.typed).toBe("x");
});

test("an observer's keys are refused, online or not", () => {
  const { seat, heard, returns, type } = seated(member);
  type("a");
  seat.dropped();
  type("b");
  returns(again);
  expect(heard).toMatchObject({ typed: "", events: ["refused", "refused"] });
});

test("borrowed control is given back after a pause, but not during an upload", async () => {
  const { seat, heard, control } = seated(null, { eager: false });
  const borrowed = seat.borrow();
  control(here);
  expect(await borrowed).toBe(true);
  await seat.during(() => jest.advanceTimersByTime(60_000));
  expect(heard.actions).toEqual(["request"]);
  jest.advanceTimersByTime(60_000);
  expect(heard.actions).toEqual(["request", "release"]);
});

test("borrowing from another user becomes a request", async () => {
  const { seat, heard, control } = seated(member);
  const borrowed = seat.borrow();
  control(member, [here]);
  expect(await borrowed).toBe(false);
  expect(heard.actions).toEqual(["request"]);
});

test("a laptop takes control back from its user's phone, but not after another user", () => {
  for (const [taker, actions] of [
    [phone, ["request"]],
    [member, []],
  ]) {
    const { heard, control } = seated(here);
    control(taker);
    control(null);
    expect(heard.actions).toEqual(actions);
  }
});
