/** Sends Web Push messages. The library encrypts (RFC 8291) and signs (RFC 8292) them. */
import { createHash } from "node:crypto";
import { messageOf, YardError } from "../../protocol/errors.ts";
import { PUSH_RETRIES_MS, PUSH_TIMEOUT_MS, PUSH_TTL_MS } from "../../protocol/limits.ts";
import type { PushMessage, Subscribe } from "../../protocol/notifications.ts";
import type { Store } from "../store/store.ts";
import type { PushKeys, SubscriptionRow } from "../store/subscriptions.ts";
import { contactOf, reasonIn, whyNotAllowed } from "./push-services.ts";

const GONE = [404, 410];

/** Loaded at its first use: most servers never push. */
const library = () => import("web-push");

export interface PushSettings {
  readonly publicUrl: string | null;
  /** Origins that push messages may go to besides the browsers' own services. Follows the settings file. */
  readonly pushServices: readonly string[];
  /** Writes a line to the server's log. */
  report(line: string): void;
}

interface PushFailure {
  cause: string;
  /** Another try may work. */
  passing?: boolean;
}

export class WebPush {
  readonly #store: Store;
  readonly #settings: PushSettings;

  constructor(store: Store, settings: PushSettings) {
    this.#store = store;
    this.#settings = settings;
  }

  async keys(): Promise<PushKeys> {
    return this.#store.subscriptions.keys((await library()).generateVAPIDKeys);
  }

  /** Throws unless a message could be sent to it. */
  async check({ endpoint, expirationTime, keys }: Subscribe): Promise<void> {
    const refusal = whyNotAllowed(endpoint, this.#settings.pushServices);
    if (refusal) throw new YardError("forbidden", refusal);
    if (typeof expirationTime === "number" && expirationTime <= Date.now()) {
      throw new YardError("invalid_request", "This subscription has expired. Make a new one.");
    }
    const { encrypt } = await library();
    try {
      encrypt(keys.p256dh, keys.auth, "check", "aes128gcm");
    } catch (error) {
      throw new YardError("invalid_request", `These are not a subscription's keys: ${messageOf(error)}`);
    }
  }

  /** Retries after a temporary failure, for as long as the message is `wanted` and the subscription exists. */
  async deliver({ loginId }: SubscriptionRow, message: PushMessage, wanted: () => boolean): Promise<void> {
    for (const pauseMs of [0, ...PUSH_RETRIES_MS]) {
      await Bun.sleep(pauseMs);
      const subscription = this.#store.subscriptions.ofLogin(loginId);
      if (!subscription || !wanted() || !(await this.send(subscription, message))?.passing) return;
    }
  }

  /** One try. Null when the push service has taken the message. */
  async send(subscription: SubscriptionRow, message: PushMessage): Promise<PushFailure | null> {
    const { endpoint, loginId } = subscription;
    const failure = await this.#post(subscription, message);
    const cause = failure?.cause ?? null;
    if (cause !== subscription.failure) {
      if (cause) this.#settings.report(`The device ${loginId} was not notified. ${cause}`);
      this.#store.eventually(() => this.#store.subscriptions.noteFailure(endpoint, cause));
    }
    return failure;
  }

  async #post({ endpoint, p256dh, auth }: SubscriptionRow, message: PushMessage): Promise<PushFailure | null> {
    const { publicUrl, pushServices } = this.#settings;
    const { generateRequestDetails } = await library();
    const subject = await contactOf(publicUrl);
    const { headers, body } = generateRequestDetails({ endpoint, keys: { p256dh, auth } }, JSON.stringify(message), {
      vapidDetails: { subject, ...(await this.keys()) },
      TTL: PUSH_TTL_MS / 1000,
      urgency: "high",
      // A device that was switched off gets only the last message about each terminal.
      topic: createHash("sha256").update(String(message.terminal)).digest("base64url").slice(0, 32),
    });
    const refusal = whyNotAllowed(endpoint, pushServices);
    if (refusal) return { cause: refusal };
    // The rest of the address lets anyone who reads it push, so no message may quote it.
    const { host } = new URL(endpoint);
    const signal = AbortSignal.timeout(PUSH_TIMEOUT_MS);
    const response = await fetch(endpoint, { method: "POST", headers, body, signal, redirect: "manual" }).catch(
      (error: { code?: unknown }) => (signal.aborted ? "no answer" : String(error.code)),
    );
    if (typeof response === "string") return { cause: `${host} could not be reached (${response}).`, passing: true };
    const reason = await reasonIn(response, endpoint);
    const { ok, status } = response;
    if (ok) return null;
    if (!GONE.includes(status))
      return {
        cause: `${host} answered ${status}${reason && ` (${reason})`}.`,
        passing: status === 429 || status >= 500,
      };
    this.#store.eventually(() => this.#store.subscriptions.remove(endpoint));
    return { cause: `${host} has ended the subscription. Turn notifications on again in that browser.` };
  }
}
