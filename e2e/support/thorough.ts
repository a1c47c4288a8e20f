/** Set for a run that tries every repeated trial at its full size, and takes longer. */
export const THOROUGH = Boolean(process.env.THOROUGH);
