import { join } from "node:path";
import { writeRepository } from "../../test/host/launch/files.ts";
import type { Yard } from "./yard.ts";

/** Commits these files as a repository on the yard's machine, and adds it. */
export function addProject(yard: Yard, name: string, files?: object) {
  return yard.client.projects.add({ path: writeRepository(join(yard.dir, name), files) });
}

export async function addTrustedProject(yard: Yard, name: string, files?: object) {
  const { id, manifestHash } = await addProject(yard, name, files);
  return yard.client.projects.trust(id, { manifestHash });
}
