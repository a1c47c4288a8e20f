import { expect, test } from "bun:test";
import { distinctFolders } from "../../../src/server/store/project-label.ts";

test.each([
  ["/home/work/api", ["/home/play/api"], "work"],
  ["/a/src/api", ["/b/src/api", "/c/api"], "a/src"],
  ["/srv/api-v2", ["/srv/api"], "api-v2"],
  ["C:\\work\\api", ["C:\\play\\api"], "work"],
])("a project in %s is told from its namesakes in %j by %s", (path, others, folders) => {
  expect(distinctFolders(path, others)).toBe(folders);
});
