/**
 * Which detached processes are a terminal's. An agent runs each command in a session of its own, so what it leaves in
 * the background looks like a daemon as soon as that command ends. Its variables still name the terminal.
 */
import type { Belonging } from "../protocol/pty.ts";
import { isSharedServer, PROVIDERS } from "./agents/providers.ts";

/** Servers that the user's other programs come to depend on, whoever started them. */
const SHARED = /^(\S*\/)?(tmux|screen|SCREEN|zellij|ssh-agent|gpg-agent|keyboxd|dirmngr|ssh:)(:| |$)/;

/** An agent's launch sets YARD_TTY. One that was typed into a shell gives its children variables of its own. */
const UNDER_AGENT = new RegExp(
  `^(${["YARD_TTY", ...PROVIDERS.map(({ sessionVariables }) => sessionVariables)].join(" ").replaceAll(" ", "|").replaceAll("*", "\\w*")})=`,
);

export function belongingOf(terminal: string, sandboxed = false): Belonging {
  // Nothing outlives a sandbox, and nothing in it leaves the tree.
  if (sandboxed) return { enclosed: true };
  const own = `YARD_TERMINAL_ID=${terminal}`;
  return {
    spares: (argv) => isSharedServer(argv) || SHARED.test(argv[0] ?? ""),
    claims: (variables) => variables.includes(own) && variables.some((pair) => UNDER_AGENT.test(pair)),
  };
}
