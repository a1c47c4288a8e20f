import { resolve } from "node:path";

/** Where scripts/test puts the real CLIs. */
export const AGENTS = resolve(import.meta.dir, "../../.tools/agents/node_modules/.bin");
/** The mock model's, inside a network namespace. */
export const MODEL_PORT = 8099;
const MODEL_URL = `http://127.0.0.1:${MODEL_PORT}`;

/** Each agent's settings for a user who has been through its first run, and who has a hook of their own. */
export const SETTINGS = {
  codex: (project, ownHook = "true") => ({
    ".codex/config.toml": Bun.TOML.stringify({
      model: "mock",
      model_provider: "mock",
      check_for_update_on_startup: false,
      approval_policy: "on-request",
      sandbox_mode: "read-only",
      notify: ["sh", "-c", ownHook],
      analytics: { enabled: false },
      // Codex writes to this file by itself until it has both.
      tui: { screen_reader_detection_done: true, show_tooltips: false },
      model_providers: { mock: { name: "mock", base_url: `${MODEL_URL}/v1`, wire_api: "responses" } },
      projects: { [project]: { trust_level: "trusted" } },
    }),
  }),
  claude: (project, ownHook = "true") => ({
    ".claude.json": JSON.stringify({
      hasCompletedOnboarding: true,
      hasSeenAutoDefaultNudge: true,
      projects: { [project]: { hasTrustDialogAccepted: true } },
    }),
    ".claude/settings.json": JSON.stringify({
      env: {
        ANTHROPIC_BASE_URL: MODEL_URL,
        ANTHROPIC_AUTH_TOKEN: "mock",
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      },
      permissions: { defaultMode: "default" },
      hooks: { Stop: [{ hooks: [{ type: "command", command: ownHook }] }] },
    }),
  }),
};
