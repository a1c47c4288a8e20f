import { findProgram } from "../../common/programs/find.ts";
import { type Env, runChild } from "../../common/programs/run.ts";

const LIST_DEADLINE_MS = 5000;
const CATEGORY = /^(LANG|LC_[A-Z]+)$/;
const UTF8 = /\.utf-?8(@|$)/i;

/** Gives `env` a UTF-8 locale that exists here, keeping the user's language where it can. */
export async function withUtf8Locale(env: Env): Promise<Env> {
  const installed = await installedLocales(env);
  const exists = (name: string): boolean => installed?.has(spelling(name)) ?? true;
  const result = { ...env };
  for (const [name, value] of Object.entries(env)) {
    if (!CATEGORY.test(name)) continue;
    const setsEncoding = name === "LANG" || name === "LC_ALL" || name === "LC_CTYPE";
    if (!exists(value) || (setsEncoding && !UTF8.test(value))) delete result[name];
  }
  const language = (env.LC_ALL || env.LANG)?.match(/^[a-z]{2,3}_[A-Z]{2}/)?.[0];
  const choices = [...(installed && language ? [`${language}.UTF-8`] : []), "C.UTF-8", "en_US.UTF-8"];
  result.LANG ??= choices.find(exists) ?? [...(installed?.values() ?? [])].find((name) => UTF8.test(name)) ?? "C.UTF-8";
  return result;
}

/** The installed locales, keyed by `spelling`. Null where they cannot be listed, as with musl, which takes any name. */
async function installedLocales(env: Env): Promise<Map<string, string> | null> {
  const locale = findProgram("locale", env);
  if (!locale) return null;
  const listed = await runChild([locale, "-a"], { cwd: "/", env, deadlineMs: LIST_DEADLINE_MS }).catch(() => null);
  return listed?.ok ? new Map(listed.stdout.match(/\S+/g)?.map((name) => [spelling(name), name])) : null;
}

/** glibc lists `en_US.UTF-8` as `en_US.utf8`. */
function spelling(name: string): string {
  return name.replace(/\..*/, (encoding) => encoding.toLowerCase().replaceAll("-", ""));
}
