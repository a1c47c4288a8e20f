import { resolve } from "node:path";

/** Where scripts/test puts real CLIs. */
export const toolsBin = (folder: string) => resolve(import.meta.dir, "../../.tools", folder, "node_modules/.bin");
export const AGENTS = toolsBin("agents");
/** The mock model's, inside a network namespace. */
export const MODEL_PORT = 8099;
const MODEL_URL = `http://127.0.0.1:${MODEL_PORT}`;

/** Each agent's settings for a user who has been through its first run, and who has a hook of their own. */
export const SETTINGS: Record<string, (project: string, ownHook?: string) => Record<string, string>> = {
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
  gemini: (project, ownHook = "true") => ({
    ".gemini/.env": `GEMINI_API_KEY=mock\nGOOGLE_GEMINI_BASE_URL=${MODEL_URL}\n`,
    ".gemini/trustedFolders.json": JSON.stringify({
      [project]: "TRUST_FOLDER",
      [`${project}.worktrees`]: "TRUST_FOLDER",
    }),
    ".gemini/settings.json": JSON.stringify({
      security: { auth: { selectedType: "gemini-api-key" } },
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      privacy: { usageStatisticsEnabled: false },
      model: { name: "mock" },
      hooks: {
        // As docs/reference/agents.md has it.
        BeforeAgent: [
          { hooks: [{ type: "command", command: 'yard notify working --session "$GEMINI_SESSION_ID" || true' }] },
        ],
        AfterAgent: [{ hooks: [{ type: "command", command: ownHook }] }],
      },
    }),
  }),
  opencode: (_, ownHook = "true") => ({
    // With any plugin, version 1 first waits for npm to install this, for over a minute where there is no network.
    ".config/opencode/node_modules/.keep": "",
    ".config/opencode/package-lock.json": JSON.stringify({
      packages: { "": { dependencies: { "@opencode-ai/plugin": "*" } } },
    }),
    ".config/opencode/plugins/own.js": `import { execSync } from "node:child_process";
      const hook = ({ type }) => /^session.(idle|execution.succeeded)$/.test(type) && execSync(${JSON.stringify(ownHook)});
      export default {
        id: "own",
        server: async () => ({ event: async ({ event }) => hook(event) }),
        setup: ({ event }) => void (async () => { for await (const next of event.subscribe()) hook(next); })(),
      };`,
    ".config/opencode/opencode.json": JSON.stringify({
      $schema: "https://opencode.ai/config.json",
      model: "mock/mock",
      autoupdate: false,
      permission: { bash: "ask" },
      provider: {
        mock: {
          npm: "@ai-sdk/anthropic",
          options: { baseURL: `${MODEL_URL}/v1`, apiKey: "mock" },
          models: { mock: {}, "mock-large": {} },
        },
      },
    }),
  }),
};
