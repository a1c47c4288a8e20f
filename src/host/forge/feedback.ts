/** The texts of a pull request's failed jobs and unresolved comments. They are read when asked for, and never stored. */
import { messageOf } from "../../protocol/errors.ts";
import type { FeedbackItem, ForgeRepository } from "../../protocol/forge.ts";
import type { Gh } from "./gh.ts";
import { asksForChanges, type CiJob, hasFailed, type Nodes, type Review } from "./pulls.ts";

const LOG_LINES = 60;
const MAX_TEXT_CHARS = 6000;
const MAX_PAGES = 20;
/** Each log is a request of its own. */
const MAX_LOGS = 10;

interface Said {
  id: string;
  body: string;
  author: { login: string } | null;
}

interface Thread {
  isResolved: boolean;
  path: string;
  line: number | null;
  originalLine: number | null;
  comments: Nodes<Said>;
}

interface FailedJob extends CiJob {
  name?: string;
  context?: string;
  databaseId?: number;
  summary?: string | null;
  description?: string | null;
  checkSuite?: { workflowRun: object | null };
}

interface Pull {
  commits: Nodes<{ commit: { statusCheckRollup: { contexts: Nodes<FailedJob> } | null } }>;
  latestReviews: Nodes<Review & Said>;
  reviewThreads: Nodes<Thread>;
}

const SAID = "id body author { login }";
const JOBS_AND_REVIEWS = `latestReviews(first: 100) { nodes { state ${SAID} } }
  commits(last: 1) { nodes { commit { statusCheckRollup { contexts(first: 100) { nodes {
    ... on CheckRun { id conclusion name databaseId summary checkSuite { workflowRun { id } } }
    ... on StatusContext { id state context description } } } } } } }`;

/** So that a person reads what an agent would: characters that hide or reorder text are spelled out. */
export function legible(text: string): string {
  const spelled = (hidden: string): string =>
    `‹U+${hidden.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}›`;
  return text.replace(/\r\n?/g, "\n").replace(/(?![\n\t\u200c\u200d])[\p{Cc}\p{Cf}]/gu, spelled);
}

function quoted({ author, body }: Said): string {
  return `${author?.login ?? "Someone"}: ${body.trim().slice(0, MAX_TEXT_CHARS).toWellFormed()}`;
}

/** GitHub Actions logs its clean-up after the error, and a time before each line. */
function endOfLog(log: string): string {
  const lines = Bun.stripANSI(log)
    .replace(/^\ufeff?\d{4}-\S+Z /gm, "")
    .trimEnd()
    .split(/\r\n?|\n/);
  const end = lines.findLastIndex((line) => line.startsWith("##[error]")) + 1 || lines.length;
  return lines
    .slice(Math.max(0, end - LOG_LINES), end)
    .join("\n")
    .slice(-MAX_TEXT_CHARS)
    .toWellFormed();
}

/** `given` has the ids to leave out. */
export async function readFeedback(
  gh: Gh,
  repository: ForgeRepository,
  number: number,
  given: Set<string>,
): Promise<FeedbackItem[]> {
  const { host, owner, name } = repository;
  const page = async (after: string | null): Promise<Pull> => {
    const threads = `reviewThreads(first: 100, after: ${JSON.stringify(after)}) { pageInfo { hasNextPage endCursor }
      nodes { isResolved path line originalLine comments(last: 100) { nodes { ${SAID} } } } }`;
    const fields = `pullRequest(number: ${Number(number)}) { ${threads} ${after ? "" : JOBS_AND_REVIEWS} }`;
    return (await gh.ask<{ pullRequest: Pull }>(repository, fields)).pullRequest;
  };
  const { commits, latestReviews, reviewThreads } = await page(null);
  const pages = [reviewThreads];
  for (let last = reviewThreads; last.pageInfo.hasNextPage && pages.length < MAX_PAGES; pages.push(last))
    last = (await page(last.pageInfo.endCursor)).reviewThreads;

  const items: FeedbackItem[] = [];
  for (const job of commits.nodes[0]?.commit.statusCheckRollup?.contexts.nodes ?? []) {
    if (!hasFailed(job) || given.has(job.id)) continue;
    const text =
      job.checkSuite?.workflowRun && items.length < MAX_LOGS
        ? await gh
            .run([
              "api",
              "--hostname",
              host,
              "--allow-escape-sequences",
              `repos/${owner}/${name}/actions/jobs/${job.databaseId}/logs`,
            ])
            .then(endOfLog, (error) => `Its log could not be read. ${messageOf(error)}`)
        : (job.summary ?? job.description ?? "").slice(0, MAX_TEXT_CHARS).toWellFormed();
    items.push({ id: job.id, kind: "job", subject: job.name ?? job.context ?? "", text });
  }
  for (const review of latestReviews.nodes.filter(asksForChanges))
    items.push({ id: review.id, kind: "comment", subject: "the whole change", text: quoted(review) });
  for (const { isResolved, path, line, originalLine, comments } of pages.flatMap(({ nodes }) => nodes)) {
    const place = line ? `:${line}` : originalLine ? `:${originalLine} of an earlier version` : "";
    const id = comments.nodes.at(-1)?.id;
    if (id && !isResolved)
      items.push({ id, kind: "comment", subject: path + place, text: comments.nodes.map(quoted).join("\n\n") });
  }
  return items
    .filter(({ id }) => !given.has(id))
    .map((item) => ({ ...item, subject: legible(item.subject), text: legible(item.text) }));
}
