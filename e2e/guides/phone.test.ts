import { expect, test } from "bun:test";
import { dirname } from "node:path";
import { startYard } from "../support/yard.ts";
import { blocksOf } from "./guide.ts";

test("the commands of the guide to a phone give it a login link and previews, and end no terminal", async () => {
  await using yard = await startYard();
  const shell = await yard.newShell();
  const env = { ...yard.env, PATH: `${dirname(yard.binary)}:${yard.env.PATH}` };

  const printed = await Bun.$`bash -euc ${blocksOf("phone").join("")} 2>&1`.env(env).text();

  expect(printed).toContain("https://laptop.example.com/login/");
  expect(await yard.client.status()).toMatchObject({ previewUrl: expect.stringContaining("laptop.example.com:8441") });
  expect((await shell.exec("echo $$")).output).toBe(`${shell.pid}\n`);
});
