import { readFileSync } from "node:fs";
import { residentBytes } from "../../e2e/support/processes.ts";
import type { Rival } from "./contenders.ts";

export const MB = 1_000_000;

/** One row of the printed table. */
export interface Row extends Partial<Record<Rival, string>> {
  measure: string;
  /** Rows that have a target stand in the first table. */
  goal?: { target: string; result: string; met: boolean };
}

export function quantile(samples: number[], share: number): number {
  const sorted = samples.toSorted((one, other) => one - other);
  const place = (sorted.length - 1) * share;
  const below = sorted[Math.floor(place)] as number;
  return below + ((sorted[Math.ceil(place)] as number) - below) * (place % 1);
}

export function median(samples: number[]): number {
  return quantile(samples, 0.5);
}

export function figure(value: number): string {
  return value.toFixed(value >= 100 ? 0 : value >= 10 ? 1 : 2);
}

export function times(ratio: number): string {
  return `${figure(ratio)}×`;
}

/** The median, then the 10th and 90th percentiles. */
export function spread(samples: number[], unit: string): string {
  return `${figure(median(samples))} ${unit} (${figure(quantile(samples, 0.1))}–${figure(quantile(samples, 0.9))})`;
}

export function spreads(samples: Partial<Record<Rival, number[]>>, unit: string): Partial<Record<Rival, string>> {
  return Object.fromEntries(Object.entries(samples).map(([name, values]) => [name, spread(values, unit)]));
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

export async function repeat(count: number, sample: () => Promise<number>): Promise<number[]> {
  const samples: number[] = [];
  while (samples.length < count) samples.push(await sample());
  return samples;
}

function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** Resident set sizes, added up: pages that the processes share count once for each. */
export function residentMb(pids: number[]): number {
  return sum(pids.map(residentBytes)) / MB;
}

/** Proportional set sizes, added up: a page that several processes share counts once among all of them. */
export function ownMb(pids: number[]): number {
  const kilobytesOf = (pid: number): number =>
    Number(/^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))?.[1]);
  return (sum(pids.map(kilobytesOf)) * 1024) / MB;
}

/** User and system time so far, which /proc counts in hundredths of a second. */
export function cpuMs(pids: number[]): number {
  const fieldsOf = (pid: number): string[] =>
    readFileSync(`/proc/${pid}/stat`, "utf8")
      .replace(/^.*\) /s, "")
      .split(" ");
  return sum(pids.flatMap((pid) => fieldsOf(pid).slice(11, 13).map(Number))) * 10;
}

export function tables(rows: Row[]): string {
  const line = (cells: (string | undefined)[]): string => `| ${cells.map((cell) => cell ?? "").join(" | ")} |\n`;
  const table = (heads: string[], body: (string | undefined)[][]): string =>
    body.length > 0 ? [heads, heads.map(() => "---"), ...body].map(line).join("") : "";
  const heads = ["Measure", "yard", "ttyd", "ttyd + tmux"];
  const cells = (row: Row): (string | undefined)[] => [row.measure, row.yard, row.ttyd, row.tmux];
  const compared = rows.flatMap((row) => (row.goal ? [[...cells(row), row.goal.result]] : []));
  const others = rows.filter((row) => !row.goal).map(cells);
  return [table([...heads, "Compared"], compared), table(heads, others)].filter(Boolean).join("\n");
}

export function shortfalls(rows: Row[]): string[] {
  return rows.flatMap(({ measure, goal }) =>
    goal && !goal.met ? [`Short of its target: ${measure} is ${goal.result}, against ${goal.target}.`] : [],
  );
}
