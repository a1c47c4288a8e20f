/** From the id or name in a request to one record. */
import { NotFound, YardError } from "../../protocol/errors.ts";
import type { UserRow } from "../store/users.ts";
import type { AccessContext } from "./caller.ts";

/** The record that `ref` names. An id wins over a name, and a name must not be shared. */
export function single<Row extends { id: string }>(rows: Row[], noun: string, ref: string): Row {
  const row = rows.find(({ id }) => id === ref) ?? (rows.length === 1 ? rows[0] : undefined);
  if (row) return row;
  if (rows.length === 0) throw notFound(noun, ref);
  const ids = rows.map(({ id }) => id).join(", ");
  throw new YardError("conflict", `${JSON.stringify(ref)} names more than one ${noun}. Use an id: ${ids}.`);
}

export function notFound(noun: string, ref: string): YardError {
  const missing = { noun, ref: ref.slice(0, 200) };
  return new NotFound(missing, `There is no ${noun} ${JSON.stringify(missing.ref)}.`);
}

export function findUser({ store }: AccessContext, ref: string): UserRow {
  const user = store.users.find(ref.normalize());
  if (!user) throw notFound("user", ref);
  return user;
}
