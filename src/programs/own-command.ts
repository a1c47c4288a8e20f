/** The command that runs this very yard: the executable, or Bun with the entry file. */
export function ownCommand(): string[] {
  return Bun.isStandaloneExecutable ? [process.execPath] : [process.execPath, Bun.main];
}
