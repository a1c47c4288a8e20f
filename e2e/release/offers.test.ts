/** Today's binary describes everything that a release described: in its help, its MCP tools and its OpenAPI document. */
import { describe, expect, test } from "bun:test";
import { cliOffers } from "../support/cli-help.ts";
import { connectMcp } from "../support/mcp.ts";
import { openApiBreaks } from "../support/openapi-breaks.ts";
import { RELEASES } from "../support/release.ts";
import { schemaBreaks } from "../support/schema-breaks.ts";
import { BINARY, Machine, startYard } from "../support/yard.ts";

async function openApiOf(binary: string) {
  await using yard = await startYard({ binary });
  return (await yard.api("GET", "/openapi.json")).body;
}

async function toolsOf(binary: string, flags: string[]) {
  await using machine = new Machine();
  await using mcp = await connectMcp(machine, binary, flags);
  return Object.fromEntries((await mcp.tools()).map(({ name, inputSchema }) => [name, inputSchema]));
}

for (const release of RELEASES) {
  describe(`what release ${release.name} offered`, () => {
    test("every route, parameter, field and value is in today's OpenAPI document, and no more is required", async () => {
      const [released, today] = await Promise.all([openApiOf(release.binary), openApiOf(BINARY)]);

      expect(Object.keys(released.paths)).toContain("/api/v1/terminals");
      expect(openApiBreaks(released, today)).toEqual([]);
    });

    test("every command, alias, flag, choice and variable is in today's CLI", async () => {
      await using machine = new Machine();
      const [released, today] = await Promise.all([cliOffers(machine, release.binary), cliOffers(machine, BINARY)]);

      // One of each kind, so that help which was misread cannot pass for help that lost nothing.
      expect(released).toEqual(
        expect.arrayContaining([
          "yard project list",
          "yard send -k",
          "yard audit prune --older-than VALUE",
          'yard new --shell VALUE "pwsh"',
          'yard completion "fish"',
          "yard host join --token-file VALUE env: YARD_TOKEN_FILE",
        ]),
      );
      expect(released.filter((offer) => !today.includes(offer))).toEqual([]);
    });

    for (const flags of [[], ["--allow-shells"]]) {
      test(`every tool and parameter is in today's \`${["yard mcp", ...flags].join(" ")}\``, async () => {
        const [released, today] = await Promise.all([toolsOf(release.binary, flags), toolsOf(BINARY, flags)]);

        const breaks = Object.entries(released).flatMap(([name, schema]) =>
          today[name] ? schemaBreaks(schema, today[name], "request", name) : [`${name}: is gone`],
        );

        expect(Object.keys(released)).toContain("terminals_send");
        expect(breaks).toEqual([]);
      });
    }
  });
}
