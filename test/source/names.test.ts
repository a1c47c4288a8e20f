import { expect, test } from "bun:test";
import { namesInSource } from "./files.ts";

test("no exported type name is declared twice in src/ and views/", () => {
  const types = namesInSource(/^export (?:declare |abstract )*(?:interface|type|class|enum) (\w+)/gm);
  expect(types).toContainEqual({ path: "src/host/screen/screen.ts", name: "Screen" });
  const repeated = [...Map.groupBy(types, ({ name }) => name).values()].filter((same) => same.length > 1);
  expect(repeated.flat()).toEqual([]);
});

test("xterm's private members are used only in src/common/xterm", () => {
  const words = namesInSource(/(?<![\w$])(_[a-z]\w*)/g);
  const members = new Set(words.filter(({ path }) => path === "src/common/xterm/internals.ts").map(({ name }) => name));
  expect(members).toContain("_core");
  // Every other private member is reached through one of these.
  expect(words.filter(({ path, name }) => members.has(name) && !path.startsWith("src/common/xterm/"))).toEqual([]);
});
