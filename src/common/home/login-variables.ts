/** The variables that belong to one desktop or SSH login, and go stale with it. Much as tmux's `update-environment`. */
const NAMES = [
  "SSH_AUTH_SOCK",
  "SSH_AGENT_PID",
  "SSH_CONNECTION",
  "SSH_CLIENT",
  "DISPLAY",
  "WAYLAND_DISPLAY",
  "XAUTHORITY",
  "KRB5CCNAME",
];

export function loginVariablesOf(env: Record<string, unknown>): Record<string, string> {
  return Object.fromEntries(
    NAMES.flatMap((name) => (env[name] && typeof env[name] === "string" ? [[name, env[name]]] : [])),
  );
}

/** Undefined outside any login, as under cron or systemd, where there is nothing newer to pass on. */
export function ownLoginVariables(): Record<string, string> | undefined {
  const variables = loginVariablesOf(process.env);
  return Object.keys(variables).length > 0 ? variables : undefined;
}

/** A variable that the newer login lacks is removed, since its value belongs to a login that has ended. */
export function withLoginVariables(
  env: Record<string, string>,
  newer: Record<string, string> | undefined,
): Record<string, string> {
  if (!newer) return env;
  const others = Object.entries(env).filter(([name]) => !NAMES.includes(name));
  return { ...Object.fromEntries(others), ...loginVariablesOf(newer) };
}
