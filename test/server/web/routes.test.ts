import { expect, test } from "bun:test";
import { apiRoutes } from "../../../src/server/web/api.ts";
import { openApiDocument } from "../../../src/server/web/openapi.ts";

// The permission table is checked against the document, so a route that skipped the document would skip the table.
test("the OpenAPI document lists exactly the routes that the API answers", () => {
  const served = apiRoutes(undefined).routes.map(({ method, path }) => `${method} ${path.replace(/:(\w+)/g, "{$1}")}`);
  const described = Object.entries(openApiDocument("/").paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  );

  expect(described.sort()).toEqual(served.sort());
});
