import { expect, test } from "bun:test";
import { contactOf, reasonIn, whyNotAllowed } from "../../../src/server/attention/push-services.ts";

test.each([
  "https://fcm.googleapis.com/fcm/send/a:b",
  "https://updates.push.services.mozilla.com/wpush/v2/a",
  "https://web.push.apple.com/a",
  "https://wns2-par02p.notify.windows.com/w/?token=a",
  "https://push.example.com:8443/a",
])("%s is a push service", (endpoint) => {
  expect(whyNotAllowed(endpoint, ["https://push.example.com:8443"])).toBeNull();
});

test.each([
  "http://fcm.googleapis.com/a",
  "https://fcm.googleapis.com:8443/a",
  "https://fcm.googleapis.com.example.com/a",
  "https://fcm.googleapis.com@example.com/a",
  "https://user@fcm.googleapis.com/a",
  "https://example.com/web.push.apple.com",
  "https://examplepush.apple.com/a",
  "https://push.example.com/a",
  "blob:https://fcm.googleapis.com/a",
])("%s is none", (endpoint) => {
  expect(whyNotAllowed(endpoint, ["https://push.example.com:8443"])).toBeString();
});

test("only a public name is given as the contact", async () => {
  const names = ["box.local", "box", "localhost", "a.internal", "a.lan", "a.home.arpa", "192.168.1.2", "[::1]"];
  for (const name of names) expect(await contactOf(`https://${name}`)).toBe("https://example.com");
  expect(await contactOf("https://box.tail1.ts.net:8443/yard")).toBe("https://box.tail1.ts.net");
});

test.each([
  ['{"reason":"BadJwtToken"}', "BadJwtToken"],
  ["no such\nsubscription: /send/0123456789abcdef", "no such subscription: /send/…"],
  ["<html>Forbidden</html>", ""],
])("a refusal of %j is passed on, without the address", async (body, reason) => {
  const endpoint = "https://web.push.apple.com/send/0123456789abcdef";
  expect(await reasonIn(new Response(body, { status: 403 }), endpoint)).toBe(reason);
});
