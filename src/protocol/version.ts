import { version } from "../../package.json";

export const VERSION: string = version;

declare const YARD_BUILD: string | undefined;

/** A hash of the sources, set by the build. It tells two binaries of one version apart. */
export const BUILD: string = typeof YARD_BUILD === "string" ? YARD_BUILD : "source";
