/** The clock of the backlog and of the pull requests' watch, which their tests replace. Its timers keep no server alive. */
export const realTime = {
  now: Date.now,
  after(ms: number, run: () => void): () => void {
    const timer = setTimeout(run, ms).unref();
    return () => clearTimeout(timer);
  },
};
