import { expect, test } from "bun:test";
import { whyNotAllowed } from "../../../src/server/attention/push-services.ts";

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
