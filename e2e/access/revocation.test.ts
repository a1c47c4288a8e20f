import { afterAll, beforeAll, expect, test } from "bun:test";
import { openLink, postLink } from "../support/cookies.ts";
import { type Shell, startYard, type Yard } from "../support/yard.ts";

let yard: Yard;
beforeAll(async () => {
  yard = await startYard();
});
afterAll(() => yard[Symbol.asyncDispose]());

const bearer = (token: string) => ({ authorization: `Bearer ${token}` });

/** A socket, an event stream and a long wait, all open under one credential. */
async function holdOpen(shell: Shell, headers: Record<string, string>) {
  const wait = yard.api(
    "POST",
    `/terminals/${shell.id}/wait`,
    { match: "never", timeoutMs: 600_000 },
    { token: null, headers },
  );
  const viewer = await shell.attach({ headers });
  const stream = await fetch(`${yard.url}/api/v1/events`, { headers });
  expect(stream.status).toBe(200);
  return { viewer, wait, stream };
}

async function expectEnded({ viewer, wait, stream }: Awaited<ReturnType<typeof holdOpen>>) {
  expect((await viewer.closed).code).toBe(1008);
  expect((await wait).status).toBe(403);
  expect(await stream.text()).toStartWith("event: ready");
}

test("revoking a token ends its sockets, streams and waits, and no one else's", async () => {
  const shell = await yard.newShell();
  const { id, token } = await yard.client.tokens.create({});
  const held = await holdOpen(shell, bearer(token));
  using other = await shell.attach();

  await yard.client.tokens.revoke(id);

  await expectEnded(held);
  await shell.exec("echo still-$((1 + 1))");
  await other.sees("still-2");
});

test("revoking a login ends its sockets, streams and waits", async () => {
  const held = await holdOpen(await yard.newShell(), await openLink(await yard.loginLink()));
  await yard.client.logins.revoke((await yard.client.logins.list({})).items[0].id);
  await expectEnded(held);
});

test("revoking a guest link ends its sockets, streams and waits", async () => {
  const shell = await yard.newShell();
  const share = await yard.client.shares.create(shell.id, { access: "drive" });
  const held = await holdOpen(shell, await openLink(share.url));
  await yard.client.shares.revoke(share.id);
  await expectEnded(held);
});

test("a guest link that expires ends its sockets, streams and waits", async () => {
  const shell = await yard.newShell();
  const share = await yard.client.shares.create(shell.id, { access: "watch", expiresIn: "3s" });
  await expectEnded(await holdOpen(shell, await openLink(share.url)));
  expect(Date.now()).toBeGreaterThanOrEqual(Date.parse(share.expiresAt));
});

test("removing a user ends their sockets, streams and waits, and closes their terminals", async () => {
  const leaving = await yard.addUser("leaving", "admin");
  const theirs = await leaving.client.terminals.create({ kind: "shell" });
  const shell = await yard.newShell();
  await yard.client.terminals.update(shell.id, { sharing: "watch" });
  const held = await holdOpen(shell, bearer(leaving.token));

  await yard.client.users.remove("leaving");

  await expectEnded(held);
  expect(await yard.client.terminals.get(theirs.id)).toMatchObject({ state: "terminated", ownerName: "leaving" });
});

test("making a terminal private cuts off the team and guests, and its owner stays", async () => {
  const member = await yard.addUser("teammate");
  const shell = await yard.newShell();
  await yard.client.terminals.update(shell.id, { sharing: "drive" });
  const { url } = await yard.client.shares.create(shell.id, { access: "watch" });
  const others = [await holdOpen(shell, bearer(member.token)), await holdOpen(shell, await openLink(url))];
  using own = await shell.attach();

  await yard.client.terminals.update(shell.id, { sharing: "private" });

  for (const held of others) await expectEnded(held);
  await shell.exec("echo alone-$((1 + 1))", { force: true });
  await own.sees("alone-2");
});

test("an event stream tells a member only of terminals that they may see", async () => {
  const member = await yard.addUser("listener");
  const events = member.client.events();
  expect((await events.next()).value).toEqual({ type: "ready" });
  const [unshared, shared] = [await yard.newShell(), await yard.newShell()];
  await unshared.exec("echo private");
  await unshared.close();

  await yard.client.terminals.update(shared.id, { sharing: "watch" });

  let { value } = await events.next();
  // Earlier tests have shared terminals with the team, which may still print.
  for (; value.type === "output"; { value } = await events.next()) expect(value.terminals).not.toContain(unshared.id);
  expect(value).toMatchObject({ type: "terminal", terminal: { id: shared.id, access: "watch" } });
  await events.return(undefined);
});

test("a driver who may now only watch loses the keyboard at once", async () => {
  const member = await yard.addUser("driver");
  const shell = await yard.newShell();
  await yard.client.terminals.update(shell.id, { sharing: "drive" });
  using before = await shell.attach({ token: member.token });
  expect(before.role).toBe("controller");

  await yard.client.terminals.update(shell.id, { sharing: "watch" });

  expect((await before.closed).code).toBe(1008);
  using after = await shell.attach({ token: member.token });
  expect(after.role).toBe("observer");
});

test("a guest link admits one browser to one terminal, and leaves a login in that browser alone", async () => {
  const [shell, other] = [await yard.newShell(), await yard.newShell()];
  await yard.client.terminals.update(other.id, { sharing: "drive" });
  const member = await yard.addUser("colleague");
  const { url } = await yard.client.shares.create(shell.id, { access: "watch" });
  const guest = await openLink(url);
  const login = await openLink(member.loginUrl);
  const sees = async (cookie: string) =>
    (await yard.api("GET", "/terminals", undefined, { token: null, headers: { cookie } })).body.items.map(
      ({ id }) => id,
    );

  expect((await postLink(url)).status).toBe(401);
  expect((await postLink(url, guest)).headers.get("location")).toBe(`/terminals/${shell.id}`);
  expect(await sees(guest.cookie)).toEqual([shell.id]);
  expect(await sees(`${login.cookie}; ${guest.cookie}`)).toEqual(expect.arrayContaining([shell.id, other.id]));
});

test("a member who may not open a terminal is told whom to ask", async () => {
  const member = await yard.addUser("newcomer");
  const { name } = await yard.client.me();

  await expect(member.client.terminals.create({ kind: "shell" })).rejects.toThrow(`Ask ${name}`);
});
