/** The conversation page: it opens at its end, stays there as turns arrive, and takes pictures. */
import { messageOf } from "../protocol/errors.ts";
import { errorSlot, on } from "./dom.ts";
import { terminalUrl, upload } from "./island/api.ts";

async function attach(area: HTMLTextAreaElement, files: File[]): Promise<void> {
  const options = { insert: false, signal: new AbortController().signal, progress() {} };
  const submit = area.form?.querySelector<HTMLButtonElement>("button[type=submit]");
  if (submit) submit.disabled = true;
  for (const file of files) {
    try {
      const path = await upload(terminalUrl(area.dataset.draft ?? ""), file, options);
      area.value = `${area.value.trimEnd()} ${path} `.trimStart();
      area.dispatchEvent(new Event("input", { bubbles: true }));
    } catch (error) {
      errorSlot(area).textContent = `${file.name} was not sent. ${messageOf(error)}`;
    }
  }
  if (submit) submit.disabled = false;
}

export function startConversation(): void {
  const box = (): HTMLTextAreaElement | null => document.querySelector("#composer textarea");
  on("change", "#composer input[type=file]", (input: HTMLInputElement) => {
    const area = box();
    if (area) void attach(area, [...(input.files ?? [])]);
    input.value = "";
  });
  on(
    "paste",
    "#composer textarea",
    (area: HTMLTextAreaElement, event) => void attach(area, [...(event.clipboardData?.files ?? [])]),
  );

  const page = document.getElementById("conversation");
  if (!page) return;
  let atEnd = !location.hash;
  const latest = document.getElementById("latest");
  // A long reply is read from its start.
  const show = (): void =>
    (document.querySelector(".asks") ?? document.querySelector(".turn:last-child"))?.scrollIntoView({ block: "start" });
  if (atEnd) show();
  if (latest) {
    new IntersectionObserver((entries) => {
      atEnd = entries.at(-1)?.isIntersecting ?? false;
    }).observe(latest);
  }
  let height = page.offsetHeight;
  new ResizeObserver(() => {
    if (atEnd && page.offsetHeight > height && document.activeElement !== box()) show();
    height = page.offsetHeight;
  }).observe(page);
}
