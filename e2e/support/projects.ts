import { join } from "node:path";
import { writeRepository } from "../../test/host/launch/files.ts";

/** Commits these files as a repository on the yard's machine, and adds it. */
export function addProject(yard, name, files) {
  return yard.client.projects.add({ path: writeRepository(join(yard.dir, name), files) });
}

export async function addTrustedProject(yard, name, files) {
  const { id, manifestHash } = await addProject(yard, name, files);
  return yard.client.projects.trust(id, { manifestHash });
}
