/** Opens a one-time link without a browser. Returns the headers of a page that then calls its server. */
export async function openLink(link: string): Promise<{ cookie: string; origin: string }> {
  const response = await postLink(link);
  const cookie = response.headers.getSetCookie()[0]?.split(";")[0];
  if (!cookie) throw new Error(`The link gave ${response.status} and no cookie.`);
  return { cookie, origin: new URL(link).origin };
}

/** A link of the first release has its secret in the path, and that release's server opens it by GET. */
export function postLink(link: string, headers = {}): Promise<Response> {
  if (!link.includes("#")) return fetch(link, { headers, redirect: "manual" });
  return fetch(new URL("../login", link), {
    method: "POST",
    headers,
    body: new URLSearchParams({ link }),
    redirect: "manual",
  });
}
