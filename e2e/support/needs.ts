import { describe } from "bun:test";

const NAMESPACE = process.platform === "linux" && Bun.spawnSync(["unshare", "--net", "true"]).success;
const MET = {
  "a container engine": NAMESPACE && process.getuid() === 0,
  "network namespaces": NAMESPACE,
  root: NAMESPACE && process.getuid() === 0,
};

/** Tests that this account may lack the rights for. In CI they always run, so that a lack shows as a failure. */
export function describeNeeding(need, name, body) {
  describe.skipIf(!MET[need] && process.env.CI !== "true")(`${name} (needs ${need})`, body);
}
