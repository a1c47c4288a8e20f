/** Showing a project to the person who is asked to trust it. It goes to stderr, beside the question. */
import type { Client, ProjectDetail } from "../client/index.ts";
import { EXIT, Exit } from "./exit.ts";
import { canAsk, confirm } from "./input.ts";
import { diffLine, STDERR, safe, styled, write } from "./output.ts";

function linesOf(text: string): string[] {
  return text
    .replace(/^\ufeff|\r?\n$/g, "")
    .split(/\r?\n/)
    .map((line) => safe(line.replaceAll("\t", "    ")));
}

function review(project: ProjectDetail): string[] {
  const heading = (text: string): string => `\n${styled("bold", safe(text), STDERR)}`;
  const lines = [heading(`${project.name}: ${project.path} on ${project.hostName}`)];
  if (project.diff) {
    lines.push(heading("Changed since it was trusted:"));
    lines.push(...linesOf(project.diff).map((line) => diffLine(line, STDERR)));
  } else {
    for (const { path, text } of project.files) lines.push(heading(path), ...linesOf(text).map((line) => `  ${line}`));
  }
  lines.push(heading("Once trusted, it can run:"), "  shells");
  const defined = project.launches.filter(({ kind, command }) => kind !== "shell" && command);
  lines.push(...defined.map(({ kind, name, command }) => safe(`  ${kind} ${name}: ${command}`)));
  for (const script of ["setup", "check", "teardown"] as const) {
    const command = project.worktreeSteps?.[script];
    if (command) lines.push(safe(`  each worktree's ${script}: ${command}`));
  }
  if (project.error) lines.push("", styled("red", safe(project.error), STDERR));
  return lines;
}

/** Trusts exactly what was shown: the server refuses the hash if the files changed meanwhile. */
export async function reviewAndTrust(client: Client, project: ProjectDetail, agreed = false): Promise<ProjectDetail> {
  if (!agreed) {
    write(STDERR, `${review(project).join("\n")}\n\n`);
    if (!canAsk()) {
      const command = `yard project trust ${project.id} --hash ${project.manifestHash}`;
      throw new Exit(EXIT.denied, `There is nobody to ask. To trust what is shown above, run: ${command}`);
    }
    if (!(await confirm(`Trust ${safe(project.name)}?`)))
      throw new Exit(EXIT.denied, `${project.name} was not trusted.`);
  }
  return client.projects.trust(project.id, { manifestHash: project.manifestHash });
}
