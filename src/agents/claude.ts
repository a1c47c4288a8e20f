import { join } from "node:path";
import { writeHomeFile } from "../home/files.ts";
import { type Status, YARD_OSC } from "../protocol/words.ts";
import { type Additions, type AgentCommand, PROMPT_SLOT, type Provider } from "./provider.ts";

export const claude: Provider = {
  name: "claude",
  label: "Claude Code",
  npmPackage: "@anthropic-ai/claude-code",
  sessionVariables:
    "CLAUDECODE CLAUDE_PID CLAUDE_PROJECT_DIR CLAUDE_ENV_FILE CLAUDE_CODE_ENTRYPOINT CLAUDE_CODE_SSE_PORT " +
    "CLAUDE_CODE_SESSION_* CLAUDE_CODE_CHILD_SESSION CLAUDE_CODE_EXECPATH CLAUDE_CODE_MESSAGING_* CLAUDE_AGENT_SDK_VERSION",
  prompt: ["--", PROMPT_SLOT],
  titles: { busy: /^[\u2801-\u28ff◐◑◒◓]\s/ },
  prepare: claudeHooks,
};

/** Claude Code merges these with the user's and the project's hooks. */
async function claudeHooks({ argv, homeDir }: AgentCommand): Promise<Additions> {
  // A second --settings would replace the first.
  if (argv.some((word) => /^--settings(=|$)/.test(word))) return {};
  const report = (status: Status, matcher = ""): object[] => {
    const command = `{ printf '\\033]${YARD_OSC};status;${status}\\007' >"$YARD_TTY"; } 2>/dev/null; exit 0`;
    return [{ matcher, hooks: [{ type: "command", command }] }];
  };
  const hooks = {
    SessionStart: report("idle", "startup"),
    UserPromptSubmit: report("working"),
    PermissionRequest: report("needs_input"),
    Notification: report("needs_input", "permission_prompt|elicitation_dialog"),
    Stop: report("done"),
  };
  const path = await writeHomeFile(join(homeDir, "agents"), "claude.json", JSON.stringify({ hooks }, null, 2));
  return { args: ["--settings", path] };
}
