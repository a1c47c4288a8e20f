/** The sandbox's fixed words, which the CLI and the sandbox's own processes load without zod. */

/** The hidden commands of the process that stands outside a sandbox, and of the first one inside. */
export const WARDEN_ROLE = "--sandbox-warden";
export const INIT_ROLE = "--sandbox-init";

/** Set for every program in a sandbox. */
export const SANDBOX_VARIABLE = "YARD_SANDBOX";

/** A name, all names below a domain, or an address. Without a port it means 80 and 443. */
export const HOST_PATTERN =
  /^((\*\.)?[a-z\d_-]{1,63}(\.[a-z\d_-]{1,63}){0,15}|\[[\da-f:.]{2,45}\])(:([1-9]\d{0,3}|[1-5]\d{4}|6([0-4]\d{3}|5([0-4]\d\d|5([0-2]\d|3[0-5])))))?$/i;
export const HOST_HINT = 'a host such as "packages.example.com", "*.example.com" or "localhost:5432"';

/** For each agent: the arguments that log it in, the variables that say where to, and the file that it writes there. */
export const SANDBOX_LOGINS = {
  claude: {
    args: ["auth", "login"],
    variables: ["CLAUDE_CONFIG_DIR", "CLAUDE_SECURESTORAGE_CONFIG_DIR"],
    file: ".credentials.json",
  },
  codex: { args: ["-c", 'cli_auth_credentials_store="file"', "login"], variables: ["CODEX_HOME"], file: "auth.json" },
};
