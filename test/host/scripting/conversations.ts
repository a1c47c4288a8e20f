/** What is said to each recorded program, at 40 columns, and what each wait must give. */

const LONG = "a question that is too long for one row";

/** `keys` are sent as they are, and `text` with Enter. */
export const CONVERSATIONS = {
  python: {
    argv: ["python3", "-q"],
    turns: [
      { text: "6 * 7", match: "^>>> $", answer: "42\n>>> " },
      { text: "6 * 7", match: "^>>> $", answer: "42\n>>> " },
      { text: `print("${LONG}")`, match: "^>>> $", answer: `${LONG}\n>>> ` },
      { text: "print('日本語' * 8)", match: "日本語", answer: `${"日本語".repeat(8)}\n>>> ` },
      { text: "if True:", match: "^\\.\\.\\. $", answer: "... " },
    ],
  },
  node: {
    argv: ["node"],
    turns: [
      { text: "6 * 7", match: "^> $", answer: "42\n> " },
      { text: "6 * 7", match: "^> $", answer: "42\n> " },
      { text: `console.log("${LONG}")`, match: "^> $", answer: `${LONG}\nundefined\n> ` },
    ],
  },
  sqlite3: {
    argv: ["sqlite3"],
    turns: [
      { text: "select 'hit';", match: "hit", answer: "hit\nsqlite> " },
      { text: `select '${LONG}';`, match: "^sqlite> $", answer: `${LONG}\nsqlite> ` },
      { text: "select 1,", match: "\\.\\.\\.> $", answer: "   ...> " },
      { text: "2;", match: "^sqlite> $", answer: "1|2\nsqlite> " },
    ],
  },
  psql: {
    argv: ["psql", "-X", "-h", "{dir}", "-U", "shop", "postgres"],
    turns: [
      { text: "select 42 n;", match: "=# $", answer: " n  \n----\n 42\n(1 row)\n\npostgres=# " },
      { text: `\\echo ${LONG}`, match: "=# $", answer: `${LONG}\npostgres=# ` },
    ],
  },
  vim: {
    argv: ["vim", "-u", "NONE", "-i", "NONE", "-N", "-n"],
    turns: [
      { text: ":echo 6 * 7", match: "^42", answer: "42" },
      { text: ":call setline(1, ['one', 'two'])", match: "^two", answer: "one\ntwo" },
      { keys: ["j", "y", "y", "p"], match: "^two", answer: "two" },
    ],
  },
  sh: {
    argv: ["env", "PS1=$ ", "sh"],
    turns: [
      { text: "echo DONE", match: "^\\$ $", answer: "DONE\n$ " },
      { text: `echo ${LONG}`, match: "^\\$ $", answer: `${LONG}\n$ ` },
      { text: "clear; echo DONE", match: "DONE", answer: "DONE\n$ " },
      { text: "cat", quietMs: 500, answer: "" },
      { text: "said twice", match: "twice", answer: "said twice\n" },
    ],
  },
};

export const SIZE = { cols: 40, rows: 12 };

export function writesOf({ text, keys }) {
  return keys ?? [text, "\r"];
}
