/** The scene in the README's picture. scripts/screenshot runs it, in namespaces of its own. */
import { dirname, join } from "node:path";
import { writeFiles, writeRepository } from "../../test/host/launch/files.ts";
import { AGENTS, MODEL_PORT, SETTINGS } from "./agents.ts";
import { launchBrowser, openDevice } from "./browser.ts";
import { Running } from "./processes.ts";
import { commentOn, fileOn } from "./tasks.ts";
import { startYard } from "./yard.ts";

const HOME = "/srv";
const CART = `import { type Coupon, discount } from "./coupons.ts";

export interface Line {
  sku: string;
  /** In cents. */
  price: number;
  count: number;
}

export class Cart {
  private readonly lines = new Map<string, Line>();
  private coupon?: Coupon;

  add(sku: string, price: number): void {
    const line = this.lines.get(sku);
    if (line) line.count += 1;
    else this.lines.set(sku, { sku, price, count: 1 });
  }

  redeem(coupon: Coupon): void {
    if (coupon.expires < new Date()) {
      throw new Error("This coupon has expired.");
    }
    this.coupon = coupon;
  }

  get total(): number {
    let sum = 0;
    for (const { price, count } of this.lines.values()) {
      sum += price * count;
    }
    return sum - discount(this.coupon, sum);
  }
}
`;
const EDITS = {
  "src/cart.ts": CART.replace("expires < new Date()", "expires <= this.now()")
    .replace("coupon?: Coupon;\n", "coupon?: Coupon;\n\n  constructor(private now = () => new Date()) {}\n")
    .replace("return sum - discount(this.coupon, sum);", "return Math.max(0, sum - discount(this.coupon, sum));"),
  "test/cart.test.ts": `test("a coupon never makes the total negative", () => {
  expect(cartWith(500, coupon(900)).total).toBe(0);
});
`,
};
const SUMMARY = `The total now stops at zero.

- \`Cart.total\` caps the discount at the sum of the lines.
- \`Cart\` takes a clock, so that expiry can be tested.
- I added a test for a coupon that is worth more than the cart.`;
const MANIFEST = '[worktree]\nports = ["PORT"]\n';

const shopPath = writeRepository(join(HOME, "shop"), { "src/cart.ts": CART, "yard.toml": MANIFEST });
writeFiles(HOME, {
  ".profile": `PATH='${AGENTS}:${dirname(Bun.which("node"))}':$PATH; PS1='\\W $ '`,
  "summary.md": SUMMARY,
  ...SETTINGS.codex(shopPath),
});

const mock = [process.execPath, join(import.meta.dir, "mock-model.ts"), String(MODEL_PORT), HOME];
const model = new Running(mock, { cwd: HOME, env: {} });
try {
  await model.prints(/listening/);
  await using yard = await startYard({ env: { HOME } });
  await using browser = await launchBrowser();
  const trusted = async (path) => {
    const { id, manifestHash } = await yard.client.projects.add({ path });
    return (await yard.client.projects.trust(id, { manifestHash })).id;
  };
  const project = await trusted(shopPath);
  const task = (branch, name, prompt) =>
    yard.newShell({ kind: "agent", provider: "codex", project, branch, name, prompt });

  const agent = await task("coupons", "codex", "A big coupon makes the total negative. Fix it and recite summary.md");
  const asking = await task("search", "index", "Products need an index. Please run `sqlite3 shop.db < db/index.sql`");
  const done = await task("tax", "rates", "Add tax to the total and say done");
  // The mock model writes no code.
  writeFiles(`${shopPath}.worktrees/coupons`, EDITS);
  writeFiles(`${shopPath}.worktrees/tax`, {
    "src/cart.ts": CART.replace("count: number;", "count: number;\n  tax: number;"),
  });
  await yard.newShell({ project, branch: "coupons", name: "preview" });

  const device = { colorScheme: "dark", viewport: { width: 1440, height: 860 }, deviceScaleFactor: 2 } as const;
  await using page = await openDevice(browser, await yard.loginLink(), device);
  await page.goto(`${yard.url}/terminals/${agent.id}?changes=1`);
  for (const each of [asking, done]) await each.wait({ status: ["needs_input", "done"], timeoutMs: 120_000 });
  await page.locator(".xterm-rows").getByText("stops at zero").waitFor({ timeout: 120_000 });
  await commentOn(
    fileOn(page, "src/cart.ts"),
    "line 23",
    "A coupon is good through its last day. Compare dates, not times.",
  );
  await page.locator(".word").first().waitFor();
  await page.locator("#sidebar .count").waitFor();
  await page.mouse.move(0, 0);
  await page.screenshot({ path: process.argv[2] });
} finally {
  await model.end();
}
