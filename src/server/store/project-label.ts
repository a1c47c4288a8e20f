import { sql } from "drizzle-orm";
import { projects } from "./schema.ts";

/** Bounds the cost of a row, however many projects share its name. */
const MAX_NAMESAKES = 20;

/** The folders of `path` that tell it from `others`: "work" for /work/api beside /play/api. */
export function distinctFolders(path: string, others: string[]): string {
  const split = (whole: string): string[] => whole.split(/[\\/]/).filter(Boolean);
  const own = split(path);
  const ending = (folders: string[], count: number): string => folders.slice(-count).join("/");
  let count = 1;
  while (count < own.length && others.some((other) => ending(split(other), count) === ending(own, count))) count++;
  return count === 1 ? ending(own, 1) : own.slice(-count, -1).join("/");
}

/** A column: the project's name, followed by its folders if another project on its host has that name too. */
export const projectLabel = sql`json_array(${projects.name}, ${projects.path}, json((
  select json_group_array(path) from (
    select path from projects as other
    where other.name = ${projects.name} and +other.host_id = ${projects.hostId} and other.id <> ${projects.id}
    limit ${sql.raw(String(MAX_NAMESAKES))}
  )
)))`.mapWith((json: string): string | null => {
  const [name, path, others] = JSON.parse(json) as [string | null, string, string[]];
  return others.length === 0 ? name : `${name} (${distinctFolders(path, others)})`;
});
