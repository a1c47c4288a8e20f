import { tmpdir } from "node:os";
import { until } from "../../../e2e/support/poll.ts";

/** Runs a script in sh, or an argv, and records what the driver reports. */
export function startProgram(driver, command, options = {}) {
  const chunks = [];
  const exits = [];
  const exited = Promise.withResolvers();
  const pty = driver.spawn(
    {
      argv: Array.isArray(command) ? command : ["/bin/sh", "-c", command],
      cwd: tmpdir(),
      env: {
        PATH: "/usr/bin:/bin",
        LANG: process.platform === "darwin" ? "en_US.UTF-8" : "C.UTF-8",
        TERM: "xterm-256color",
      },
      cols: 80,
      rows: 24,
      ...options,
    },
    {
      data(bytes) {
        if (exits.length > 0) throw new Error("Output came after the exit");
        chunks.push(bytes.slice());
      },
      exit(exit) {
        exits.push(exit);
        exited.resolve(exit);
      },
    },
  );
  const bytes = () => Buffer.concat(chunks);
  const text = () => bytes().toString();
  return {
    pty,
    exits,
    exited: exited.promise,
    bytes,
    text,
    type: (input) => pty.write(Buffer.from(input)),
    async sees(pattern) {
      await until(() => pattern.test(text()), String(pattern));
      return pattern.exec(text());
    },
    async output() {
      await exited.promise;
      return text();
    },
    [Symbol.asyncDispose]: () => pty.close(),
  };
}
