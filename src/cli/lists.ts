import type { Command } from "commander";
import { allItems, type Page } from "../client/index.ts";
import { MAX_PAGE_ITEMS } from "../protocol/limits.ts";
import { integer, recordCommand } from "./flags.ts";
import { type JsonFlag, note, printJson } from "./output.ts";
import { type Columns, printTable } from "./table.ts";

interface Paging {
  limit?: number;
  cursor?: string;
}

export type ListFlags = JsonFlag & Paging;

export function listCommand(parent: Command, nameAndArgs: string, description: string): Command {
  const command = recordCommand(parent, nameAndArgs, description)
    .option("--limit <count>", "print one page of at most this many", integer(1, MAX_PAGE_ITEMS))
    .option("--cursor <cursor>", "print the page that starts here");
  return command.name() === "ls" ? command.alias("list") : command;
}

export function everything<T>(list: (paging: Paging) => Promise<Page<T>>): Promise<T[]> {
  return allItems((cursor) => list({ cursor, limit: MAX_PAGE_ITEMS }));
}

/** Prints the whole list, or the one page that the flags ask for. */
export async function printList<T>(
  { json, limit, cursor }: ListFlags,
  list: (paging: Paging) => Promise<Page<T>>,
  columns: Columns<T>,
  whenEmpty: string,
): Promise<void> {
  const page = limit || cursor ? await list({ limit, cursor }) : { items: await everything(list), next: null };
  if (json) return void printJson(page);
  if (page.items.length === 0) return note(whenEmpty);
  printTable(page.items, columns);
  if (page.next) note(`There is more: add --cursor ${page.next}`);
}
