/** Reads and edits config.toml. */
import { chmodSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join } from "node:path";
import { z } from "zod";
import { messageOf, YardError } from "../../protocol/errors.ts";
import { decodeFile, encodeLike } from "../text/decode.ts";
import { realPath } from "./real-paths.ts";
import { SETTING_KEYS, SETTINGS, type SettingKey, type SettingValues } from "./settings.ts";
import { CommandWords, checkToml, expecting, parseToml, Text, table, tomlEntries } from "./toml.ts";

export function configDir(env: Record<string, string | undefined> = process.env): string {
  // The XDG specification says to ignore a relative path. Otherwise a file in the current directory could enable
  // terminals.
  if (env.XDG_CONFIG_HOME && isAbsolute(env.XDG_CONFIG_HOME)) return env.XDG_CONFIG_HOME;
  if (process.platform === "win32") return env.APPDATA || join(homedir(), "AppData", "Roaming");
  return join(homedir(), ".config");
}

export function settingsPath(): string {
  return join(configDir(), "yard", "config.toml");
}

/** What one key may hold. Relative paths start at `dir`. */
export function schemaOf(key: SettingKey, dir: string): z.ZodType {
  if (key === "on_attention") return CommandWords;
  const item = z.unknown().transform((value, context) => {
    try {
      return SETTINGS[key].parse(typeof value === "object" ? "" : Text.parse(String(value)), dir);
    } catch (error) {
      context.addIssue(error instanceof z.ZodError ? "must not hold a NUL" : messageOf(error));
    }
  });
  return SETTINGS[key].takes === "list" ? z.array(item, expecting("a list in brackets")) : item;
}

/** A missing file sets nothing. Throws `invalid_request`, naming the line. */
export function readSettingsFile(path: string): Partial<SettingValues> {
  const shape = Object.fromEntries(SETTING_KEYS.map((key) => [key, schemaOf(key, dirname(path)).optional()]));
  try {
    // The host checks its agents as it launches one, so that a fault there stops nothing else.
    const { agents: _, ...values } = checkToml(
      path,
      readSettingsText(path),
      table({ ...shape, agents: z.unknown().optional() }),
    );
    return values;
  } catch (error) {
    throw new YardError("invalid_request", messageOf(error));
  }
}

export function readSettingsText(path: string): string {
  return decodeFile(readBytes(path), path);
}

function readBytes(path: string): Uint8Array {
  try {
    return readFileSync(path);
  } catch (error) {
    if (/^(ENOENT|ENOTDIR)$/.test((error as NodeJS.ErrnoException).code ?? "")) return new Uint8Array();
    throw new Error(`Cannot read ${path}: ${messageOf(error)}.`);
  }
}

/** Sets one key, or removes it for `undefined`. Every other byte stays, and so do the file's mode and a link to it. */
export async function writeSetting(path: string, key: string, value: unknown): Promise<void> {
  const target = await realPath(path);
  const draft = `${target}.${crypto.randomUUID()}`;
  let bytes: Uint8Array;
  try {
    const old = readBytes(path);
    const text = decodeFile(old, path);
    parseToml(path, text);
    const edited = withSetting(text, key, value);
    if (edited === text) return;
    parseToml(path, edited);
    bytes = encodeLike(old, edited);
  } catch (error) {
    throw new YardError("invalid_request", `${messageOf(error)} Nothing was changed.`);
  }
  try {
    mkdirSync(dirname(target), { recursive: true, mode: 0o700 });
    writeFileSync(draft, bytes, { mode: 0o600, flush: true });
    chmodSync(draft, statSync(target, { throwIfNoEntry: false })?.mode ?? 0o600);
    renameSync(draft, target);
  } catch (error) {
    rmSync(draft, { force: true });
    throw new YardError("storage_unavailable", `Cannot write ${path}: ${messageOf(error)}. Nothing was changed.`);
  }
}

function withSetting(text: string, key: string, value: unknown): string {
  const entries = tomlEntries(text);
  const found = entries.find(({ path }) => path.length === 1 && path[0] === key)?.node;
  if (found?.type === "TOMLKeyValue") {
    const [start, end] = found.value.range;
    const last = found.value.type === "TOMLArray" ? found.value.elements.at(-1) : undefined;
    // A list that only grows keeps its comments.
    if (
      last &&
      Array.isArray(value) &&
      Bun.deepEquals(Bun.TOML.parse(`a = ${text.slice(start, end)}`), { a: value.slice(0, -1) })
    )
      return `${text.slice(0, last.range[1])}, ${tomlValue(value.at(-1))}${text.slice(last.range[1])}`;
    if (value !== undefined) return text.slice(0, start) + tomlValue(value) + text.slice(end);
    // A comment at the end of the line stays.
    const before = text.slice(0, found.range[0]).replace(/[ \t]*$/, "");
    return before + text.slice(end).replace(/^[ \t]*(\r?\n)?/, "");
  }
  if (value === undefined) return text;
  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  const line = `${key} = ${tomlValue(value)}${newline}`;
  // A new key goes above the first table: below a heading it would belong to that table.
  if (entries.some(({ node }) => node.type === "TOMLTable")) return line + text;
  return text + (text === "" || text.endsWith("\n") ? "" : newline) + line;
}

/** JSON's strings are TOML's, except that TOML wants DEL escaped. */
export function tomlValue(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(tomlValue).join(", ")}]`;
  return JSON.stringify(value).replaceAll("\x7f", "\\u007f");
}
