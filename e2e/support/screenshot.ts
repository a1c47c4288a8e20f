/** The scene in the README's picture. scripts/screenshot runs it, in namespaces of its own. */
import { dirname, join } from "node:path";
import { writeFiles, writeRepository } from "../../test/launch/files.ts";
import { AGENTS, MODEL_PORT, SETTINGS } from "./agents.ts";
import { launchBrowser, openDevice } from "./browser.ts";
import { until } from "./poll.ts";
import { Running } from "./processes.ts";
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
const MANIFEST = '[databases.orders]\nclient = "sqlite3"\nargs = [":memory:"]\n';

const shopPath = writeRepository(join(HOME, "shop"), { "src/cart.ts": CART, "yard.toml": MANIFEST });
writeFiles(HOME, {
  ".profile": `PATH='${AGENTS}:${dirname(Bun.which("node"))}':$PATH; PS1='\\W $ '`,
  ".vimrc": "syntax on\nset number background=dark laststatus=2\nhighlight LineNr ctermfg=8\n",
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
  const [shop, site] = [await trusted(shopPath), await trusted(writeRepository(join(HOME, "site")))];
  const worktree = (await yard.client.worktrees.create(shop, { branch: "coupons" })).id;

  const editor = await yard.newShell({ project: shop, worktree, name: "editor" });
  const prompt = "Coupons need a table. Please run `sqlite3 shop.db < db/coupons.sql`";
  const agent = await yard.newShell({
    kind: "agent",
    provider: "codex",
    project: shop,
    worktree,
    name: "codex",
    prompt,
  });
  await yard.newShell({ project: shop });
  await yard.newShell({ kind: "database", database: "orders", project: shop, name: "orders" });
  await (await yard.newShell({ project: site, name: "preview" })).send("python3 -m http.server --bind 127.0.0.1");

  const device = { colorScheme: "dark", viewport: { width: 1360, height: 780 }, deviceScaleFactor: 2 } as const;
  await using page = await openDevice(browser, await yard.loginLink(), device);
  await page.goto(`${yard.url}/terminals/${agent.id}?left=${editor.id}`);
  await until(async () => (await page.locator('yard-terminal[data-state="live"]').count()) === 2);
  await editor.send("vim src/cart.ts");
  await agent.wait({ status: "needs_input", timeoutMs: 60_000 });
  await page.locator(".xterm-rows").getByText("Yes, proceed").waitFor();
  await page.locator(".xterm-rows").getByText("discount").first().waitFor();
  await page.locator("#sidebar .count").waitFor();
  await page.screenshot({ path: process.argv[2] });
} finally {
  await model.end();
}
