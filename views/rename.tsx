import type { JSX } from "hono/jsx/jsx-runtime";
import { Cancel, ErrorSlot, Field, posts, Sheet, Submit, TextInput } from "./parts.tsx";

export function Rename({ url, label, name }: { url: string; label: string; name: string }): JSX.Element {
  return (
    <Sheet title={`Rename ${label}`}>
      <form class="stack" {...posts(url)}>
        <Field label="Name" hint="Scripts and the CLI can call it by this name.">
          <TextInput name="name" value={name} required autofocus />
        </Field>
        <ErrorSlot />
        <footer class="row">
          <Cancel />
          <Submit>Rename</Submit>
        </footer>
      </form>
    </Sheet>
  );
}
