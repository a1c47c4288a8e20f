import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "./files.ts";

const PAGES = ["README.md", "CHANGELOG.md", ...new Bun.Glob("docs/**/*.md").scanSync(ROOT)].map((page) =>
  join(ROOT, page),
);
const html = (page) => Bun.markdown.html(readFileSync(page, "utf8"), { headings: { ids: true } });
const linksOf = (page) => [...html(page).matchAll(/ (?:href|src)="(?!https:)([^"]*)"/g)].map(([, link]) => link);

test("every link in the manual leads to a file, and to a heading in it", () => {
  const broken = PAGES.flatMap((page) =>
    linksOf(page).flatMap((link) => {
      const [path, heading] = link.split("#");
      const target = path ? join(dirname(page), path) : page;
      // Unlike GitHub, Bun leaves a heading's underscores out of its id.
      const found = existsSync(target) && (!heading || html(target).includes(` id="${heading.replaceAll("_", "")}"`));
      return found ? [] : [`${page}: ${link}`];
    }),
  );
  expect(broken).toEqual([]);
});

test("the README lists every page of the manual", () => {
  const [readme, ...pages] = PAGES;
  expect(linksOf(readme).map((link) => join(ROOT, link))).toEqual(expect.arrayContaining(pages));
});
