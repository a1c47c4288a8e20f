import type { JSX } from "hono/jsx/jsx-runtime";
import { Field, type Option, Select } from "./parts.tsx";

const OPTIONS: Option[] = [
  ["", "As the agent is set up"],
  ["plan", "Plan first, and change nothing"],
  ["edits", "Edit files without asking"],
];

export function ModeField({ id, value }: { id: string; value?: string }): JSX.Element {
  return (
    <Field label="Mode">
      <Select id={id} name="mode" options={OPTIONS} value={value} />
    </Field>
  );
}
