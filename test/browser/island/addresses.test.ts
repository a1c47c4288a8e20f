import { expect, test } from "bun:test";
import { findAddresses } from "../../../src/browser/island/addresses.ts";

test.each([
  ["", "https://en.wikipedia.org/wiki/Rust_(language)", ""],
  ["(see ", "https://example.com/a_(b)", ")."],
  ["见", "https://example.com/docs", "。次の文"],
  ["（", "https://example.com", "），然后"],
  ["", "https://ja.wikipedia.org/wiki/日本語", "…"],
  ["url=", "http://localhost:3000/a?b[]=1&c=2", ", and"],
  ['{"url":"', "https://example.com/x", '","b":1}'],
  ["['", "https://example.com/x", "','y']"],
  ["**", "https://example.com/x", "**"],
  ["[text](", "https://example.com/it's", ")"],
  ["│", "http://[::1]:8080/x", "│"],
  ["`", "http://shop_web_1:8080/", "`"],
  ["<", "https://user:secret@example.com/v1...v2", ">"],
])("the address in %s%s%s is found whole, and nothing more", (before, address, after) => {
  expect(findAddresses(before + address + after)).toEqual([{ index: before.length, address }]);
});

test("two addresses with only punctuation between them are two links", () => {
  const found = findAddresses("https://example.com/a、https://example.com/b");
  expect(found.map(({ address }) => address)).toEqual(["https://example.com/a", "https://example.com/b"]);
});
