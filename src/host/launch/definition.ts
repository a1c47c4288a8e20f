/**
 * What a project defines: yard.toml, its Compose files, and every file that those pull in. Each is read once, and
 * the hash, the text shown for review and the parsed manifest all come from that one reading.
 */
import { constants } from "node:fs";
import { open } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import { DEFAULT_SCHEMA, loadAll, Type, YAMLException } from "js-yaml";
import { exists, isWithin, realPath } from "../../common/home/real-paths.ts";
import type { Env } from "../../common/programs/run.ts";
import { decodeFile } from "../../common/text/decode.ts";
import { messageOf, YardError } from "../../protocol/errors.ts";
import type { ProjectFile } from "../../protocol/project.ts";
import { Repository } from "../git/repository.ts";
import { EMPTY_MANIFEST, MANIFEST_FILE, type Manifest, parseManifest } from "./manifest.ts";

/** Kept small because a person reviews these files, and they cross the link in one message. */
const MAX_TOTAL_BYTES = 2 * 1024 * 1024;
const MAX_FILES = 1000;
const INCLUDES_FILE = ".worktreeinclude";
/** In Compose's order of preference. It takes the first of each list. */
const USUAL_NAMES = ["compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml"];
const OVERRIDE_NAMES = [
  "compose.override.yml",
  "compose.override.yaml",
  "docker-compose.override.yml",
  "docker-compose.override.yaml",
];

/** Takes any tag, such as Compose's !reset and !override. */
const COMPOSE_SCHEMA = DEFAULT_SCHEMA.extend(
  (["scalar", "sequence", "mapping"] as const).map((kind) => new Type("!", { kind, multi: true })),
);

export interface Definition {
  hash: string;
  files: ProjectFile[];
  /** Empty when `fault` is set. */
  manifest: Manifest;
  fault: YardError | null;
  compose: ComposeFiles;
}

export interface ComposeFiles {
  /** Absolute: the values of `--file`. */
  paths: string[];
  /** The services as the files spell them. Compose itself may not be run before the project is trusted. */
  services: Set<string>;
  fault: YardError | null;
}

/** The empty definition of the default workspace, whose files nobody has trusted. */
export const NO_DEFINITION: Definition = {
  hash: "",
  files: [],
  manifest: EMPTY_MANIFEST,
  fault: null,
  compose: { paths: [], services: new Set(), fault: null },
};

/** A project folder that holds only `.bare` and worktrees is defined by the files of its own checkout. */
export async function readDefinition(project: string, env: Env): Promise<Definition> {
  const definition = await readFolder(project);
  if (definition.files.length > 0 || !(await exists(join(project, ".bare")))) return definition;
  const own = await (await Repository.find(project, env))?.own();
  return own ? readFolder(own.path) : definition;
}

async function readFolder(project: string): Promise<Definition> {
  const reading = new Reading(project);
  const compose: ComposeFiles = { paths: [], services: new Set(), fault: null };
  let manifest = EMPTY_MANIFEST;
  let fault: YardError | null = null;
  try {
    if (await firstPresent(project, [MANIFEST_FILE])) {
      manifest = parseManifest(await reading.read(join(project, MANIFEST_FILE)));
    }
  } catch (error) {
    fault = asFault(error);
  }
  try {
    const named = manifest.compose?.files?.map((file) => resolve(project, file));
    compose.paths = named ?? (await usualFiles(project));
    if (!named && compose.paths[0]) reading.widenTo(dirname(compose.paths[0]));
    for (const path of compose.paths) await reading.follow(path, dirname(compose.paths[0] ?? path), compose.services);
  } catch (error) {
    compose.fault = asFault(error);
  }
  return { hash: reading.hash(), files: reading.files(), manifest, fault, compose };
}

/** The lines of the folder's .worktreeinclude. It names no program, so trust does not cover it. */
export async function readIncludes(folder: string): Promise<string[]> {
  if (!(await firstPresent(folder, [INCLUDES_FILE]))) return [];
  const text = await new Reading(folder).read(join(folder, INCLUDES_FILE)).catch((error) => {
    throw asFault(error);
  });
  return text.split(/\r\n?|\n/);
}

class Reading {
  readonly #texts = new Map<string, string>();
  readonly #followed = new Set<string>();
  readonly #hasher = new Bun.CryptoHasher("sha256");
  #room = MAX_TOTAL_BYTES;
  readonly #project: string;
  /** No file outside this folder is read. */
  #bounds: string;

  constructor(project: string) {
    this.#project = project;
    this.#bounds = project;
  }

  widenTo(folder: string): void {
    this.#bounds = folder;
  }

  hash(): string {
    return this.#hasher.digest("hex");
  }

  files(): ProjectFile[] {
    return [...this.#texts].map(([path, text]) => ({ path, text }));
  }

  async read(path: string): Promise<string> {
    const name = relative(this.#project, path);
    const known = this.#texts.get(name);
    if (known !== undefined) return known;
    const real = await realPath(path);
    if (!isWithin(this.#bounds, real)) {
      throw new YardError("outside_workspace", `${name} leads outside the project. Keep the file inside it.`);
    }
    const bytes = await readStart(real, name, this.#room + 1);
    this.#room -= bytes.length;
    if (this.#room < 0 || this.#texts.size >= MAX_FILES) {
      const limit = `${MAX_FILES} files or ${MAX_TOTAL_BYTES / 1024 / 1024} MiB`;
      throw new Error(
        `${name} takes ${MANIFEST_FILE} and the Compose files past ${limit}, too much to review. List fewer under [compose] in ${MANIFEST_FILE}.`,
      );
    }
    this.#hasher.update(`${name}\0${bytes.length}\0`).update(bytes);
    const text = decodeFile(bytes, name);
    this.#texts.set(name, text);
    return text;
  }

  /** Reads a Compose file and those it names. `base` is the directory that its relative paths start from. */
  async follow(path: string, base: string, services: Set<string> | null): Promise<void> {
    const visit = `${path}\0${base}\0${services === null}`;
    if (this.#followed.has(visit)) return;
    this.#followed.add(visit);
    const name = relative(this.#project, path);
    if (this.#followed.size > MAX_FILES * 2) throw new Error(`${name} is included too many times.`);
    const locate = (reference: unknown): string => {
      if (typeof reference === "string" && !/\$|^~|^git@|^github\.com\/|:\/\//.test(reference)) {
        return resolve(base, reference);
      }
      const cause = `${name} pulls in ${JSON.stringify(reference)}, which cannot be reviewed`;
      throw new YardError("launch_denied", `${cause}. Name a file in the project, without variables.`);
    };
    for (const document of parseYaml(await this.read(path), name)) {
      for (const entry of listOf(field(document, "include"))) {
        const paths = listOf(field(entry, "path") ?? entry).map(locate);
        const directory = field(entry, "project_directory");
        for (const included of paths) {
          await this.follow(included, directory ? locate(directory) : dirname(paths[0] ?? included), services);
        }
      }
      for (const [service, settings] of Object.entries(field(document, "services") ?? {})) {
        services?.add(service);
        const file = field(field(settings, "extends"), "file");
        if (file) await this.follow(locate(file), dirname(locate(file)), null);
      }
    }
  }
}

/** As Compose does, this goes up until it finds one, though no further than the top of the project's repository. */
async function usualFiles(project: string): Promise<string[]> {
  for (const folder of await foldersToTop(project)) {
    const main = await firstPresent(folder, USUAL_NAMES);
    if (!main) continue;
    return [main, await firstPresent(folder, OVERRIDE_NAMES)].flatMap((name) => (name ? join(folder, name) : []));
  }
  return [];
}

async function foldersToTop(project: string): Promise<string[]> {
  const folders: string[] = [];
  for (let folder = project; folder !== folders.at(-1); folder = dirname(folder)) {
    folders.push(folder);
    if (await exists(join(folder, ".git"))) return folders;
  }
  return [project];
}

async function firstPresent(project: string, names: string[]): Promise<string | null> {
  for (const name of names) if (await exists(join(project, name))) return name;
  return null;
}

async function readStart(path: string, name: string, maxBytes: number): Promise<Uint8Array> {
  // Opening a named pipe would otherwise wait for a writer.
  await using file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW).catch(
    ({ code }: NodeJS.ErrnoException) => {
      throw new Error(code === "ENOENT" ? `${name} does not exist.` : `${name} cannot be read (${code}).`);
    },
  );
  const stats = await file.stat();
  if (!stats.isFile()) throw new Error(`${name} is not a regular file.`);
  const { buffer, bytesRead } = await file.read({ buffer: new Uint8Array(Math.min(stats.size, maxBytes)) });
  return buffer.subarray(0, bytesRead);
}

/**
 * One value for each document in the file. js-yaml 4 is as lenient as Compose about the indentation of quotes and
 * brackets. Bun.YAML, yaml and js-yaml 5 follow the standard, and refuse such files.
 */
function parseYaml(text: string, name: string): unknown[] {
  try {
    return loadAll(text, null, { schema: COMPOSE_SCHEMA });
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    throw new Error(`${name}: ${error.reason}, at line ${(error.mark?.line ?? 0) + 1}.`);
  }
}

function field(value: unknown, key: string): unknown {
  return typeof value === "object" ? (value as Record<string, unknown> | null)?.[key] : undefined;
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : value == null ? [] : [value];
}

function asFault(error: unknown): YardError {
  return error instanceof YardError ? error : new YardError("launch_failed", messageOf(error));
}
