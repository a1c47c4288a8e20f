/** Opens a one-time link without a browser. Returns the headers of a page that then calls its server. */
export async function openLink(link: string): Promise<{ cookie: string; origin: string }> {
  const response = await fetch(link, { redirect: "manual" });
  const cookie = response.headers.getSetCookie()[0]?.split(";")[0];
  if (!cookie) throw new Error(`The link gave ${response.status} and no cookie.`);
  return { cookie, origin: new URL(link).origin };
}
