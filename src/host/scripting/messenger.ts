/** What scripts are handed to reach whatever program takes messages and asks questions. */
import type { Choice, Turn } from "../../protocol/agent.ts";
import type { Actor } from "../../protocol/host.ts";
import type { Answer, Send } from "../../protocol/scripting.ts";
import type { Deadline } from "./deadline.ts";
import type { SavedScripts } from "./progress.ts";
import type { Delivery } from "./send.ts";

export type SavedMessenger = SavedScripts["agentSender"];

export interface Sending {
  actor: Actor;
  request: Send;
  delivery: Delivery;
  deadline: Pick<Deadline, "signal" | "beginTyping">;
}

export interface Delivered {
  pasted: boolean;
  /** The id of the turn that the message began. */
  turn?: string;
}

export interface Answering {
  actor: Actor;
  request: Answer;
  signal: AbortSignal;
  /** Just before the answer is given, and just after it. */
  deciding(): void;
  decided(): void;
}

export interface Messenger {
  send(sending: Sending): Promise<Delivered>;
  answer(answering: Answering): Promise<Choice>;
  turn(id: string | undefined): Turn | undefined;
  save(): SavedMessenger;
  restore(saved: SavedMessenger): void;
}
