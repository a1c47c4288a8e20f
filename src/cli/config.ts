import { loadSettings, parseSetting, requireWorkspace } from "../common/home/load-settings.ts";
import {
  flagOf,
  SETTING_KEYS,
  SETTINGS,
  type SettingKey,
  settingNamed,
  variableOf,
  written,
} from "../common/home/settings.ts";
import { readSettingsFile, schemaOf, settingsPath, tomlValue, writeSetting } from "../common/home/settings-file.ts";
import { parseToml } from "../common/home/toml.ts";
import { messageOf } from "../protocol/errors.ts";
import type { RunningRole, SettingSource } from "../protocol/roles.ts";
import { EXIT, Exit } from "./exit.ts";
import { type JsonFlag, note, print, printJson, safe } from "./output.ts";
import { runningRoles, titleOf } from "./running-roles.ts";
import { type Columns, printTable } from "./table.ts";

export async function config(
  name: string | undefined,
  words: string[],
  flags: JsonFlag & { unset?: boolean },
): Promise<void> {
  if (flags.unset && (name === undefined || words.length > 0)) throw new Exit(EXIT.usage, "--unset takes one key.");
  if (name === undefined) return show(SETTING_KEYS, flags);
  if (!flags.unset && words.length === 0) return show([settingNamed(name)], flags);
  if (process.env.YARD_URL) note("YARD_URL is set, but this changes the settings of this machine only.");
  // A misspelt key stops yard from starting, so it too can be removed.
  const key = flags.unset && (await holdsStray(name)) ? null : settingNamed(name);
  const value = key && !flags.unset ? written(key, typedValue(key, words)) : undefined;
  const path = settingsPath();
  await writeSetting(path, key ?? name, value);
  const done =
    value === undefined ? `Removed ${key ?? name} from ${path}.` : `Set ${key} = ${tomlValue(value)} in ${path}.`;
  try {
    readSettingsFile(path);
  } catch (error) {
    throw new Exit(EXIT.usage, `${done} yard cannot use the file until this is mended too: ${messageOf(error)}`);
  }
  const effects = key ? await effectsOf(key, value ?? written(key, SETTINGS[key].default) ?? null) : [];
  if (flags.json) return show(key ? [key] : SETTING_KEYS, flags);
  for (const line of [done, ...effects]) print(safe(line));
}

async function holdsStray(name: string): Promise<boolean> {
  const text = await Bun.file(settingsPath())
    .text()
    .catch(() => "");
  return !Object.hasOwn(SETTINGS, name) && text.split(/[\s="']+/).includes(name);
}

/** A list is given word by word, or whole as the file would hold it. */
function typedValue(key: SettingKey, words: string[]): unknown {
  const [first = ""] = words;
  if (SETTINGS[key].takes !== "list") {
    if (words.length > 1) throw new Exit(EXIT.usage, `${key} takes one value. Put quotes around one with spaces.`);
    const value = parseSetting(key, first, key);
    if (key === "workspace") requireWorkspace(value as string);
    return value;
  }
  try {
    const whole = words.length === 1 && first.trimStart().startsWith("[");
    const parsed = schemaOf(key, ".").safeParse(whole ? parseToml(key, `list = ${first}`).list : words);
    if (parsed.success) return parsed.data;
    throw new Error(`${key} ${parsed.error.issues[0]?.message}.`);
  } catch (error) {
    throw new Exit(EXIT.usage, messageOf(error));
  }
}

/** What the change means for each process that runs, and for the next start. */
async function effectsOf(key: SettingKey, value: unknown): Promise<string[]> {
  const { running, silent } = await runningRoles();
  const { only, takes } = SETTINGS[key];
  const lines = running.filter(({ role }) => (only ?? role) === role).map((each) => effectOn(each, key, value));
  if (takes !== "list" && process.env[variableOf(key)]?.trim() && lines.length === 0) {
    lines.push(`${variableOf(key)} is set here, and beats the file.`);
  }
  return [...lines, ...silent];
}

function effectOn(running: RunningRole, key: SettingKey, value: unknown): string {
  const subject = `The running ${titleOf(running)}`;
  const current = running.settings[key];
  if (running.file !== settingsPath()) return `${subject} reads another file, ${running.file}.`;
  if (current && Bun.deepEquals(current.value, value)) return `${subject} uses it now.`;
  if (current?.source !== "flag" && current?.source !== "variable") {
    return `${subject} takes it at \`yard restart\`; terminals keep running.`;
  }
  const way = `\`yard restart --unset ${key}\` drops it; terminals keep running.`;
  return `${subject} keeps ${shown(current.value)}: ${sourceName(key, current.source)} beats the file. ${way}`;
}

function sourceName(key: SettingKey, source: SettingSource): string {
  return { flag: `flag ${flagOf(key)}`, variable: `variable ${variableOf(key)}`, file: "file", default: "default" }[
    source
  ];
}

function shown(value: unknown): string {
  return Array.isArray(value) ? tomlValue(value) : String(value ?? "");
}

async function show(keys: SettingKey[], { json }: JsonFlag): Promise<void> {
  const { values, sources } = loadSettings(keys, {});
  const { running, silent } = await runningRoles();
  const rows = keys.map((key) => ({ key, value: written(key, values[key]) ?? null, source: sources[key] }));
  for (const line of silent) note(line);
  for (const each of running) {
    if (each.file !== settingsPath()) note(`The running ${titleOf(each)} reads another file, ${each.file}.`);
  }
  if (json) {
    const settings = Object.fromEntries(rows.map(({ key, ...row }) => [key, row]));
    return void printJson({ file: settingsPath(), settings, running });
  }
  const inForce = ({ settings }: RunningRole, key: SettingKey): string | null => {
    const current = settings[key];
    return current && current.value !== null ? `${shown(current.value)} (${sourceName(key, current.source)})` : null;
  };
  const [only] = rows;
  if (only && rows.length === 1) {
    print(safe(shown(only.value)));
    const others = running.flatMap((each) => {
      const text = inForce(each, only.key);
      return text ? [`The running ${titleOf(each)} has ${text}.`] : [];
    });
    const from = only.source === "file" ? `file ${settingsPath()}` : sourceName(only.key, only.source);
    return note([only.value === null ? "It is not set." : `From the ${from}.`, ...others].join(" "));
  }
  const columns: Columns<(typeof rows)[number]> = {
    KEY: ({ key }) => key,
    VALUE: ({ value }) => shown(value) || "-",
    FROM: ({ key, source }) => ({ text: sourceName(key, source), style: source === "default" ? "dim" : undefined }),
  };
  for (const each of running) columns[`RUNNING ${titleOf(each).toUpperCase()}`] = ({ key }) => inForce(each, key);
  printTable(rows, columns);
  print(`\nThe file is ${safe(settingsPath())}.`);
}
