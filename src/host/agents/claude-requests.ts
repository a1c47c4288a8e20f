/** What Claude Code asks through a hook, as a whole question, and the hook's output for each answer. */
import { z } from "zod";
import type { Choice, Field } from "../../protocol/agent.ts";
import { CANCEL, formOf, labelsOf, numbered, readSchema } from "./forms.ts";
import type { Ask, Decision } from "./provider.ts";

export interface Request {
  ask: Ask;
  output(decision: Decision): object;
}

/** These reorder a line, or show as a new one where a shell sees none. */
const MISLEADING = /\r(?!\n)|[\u2028-\u202e\u2066-\u2069]/g;

const Suggestion = z.looseObject({
  type: z.string(),
  mode: z.string().optional(),
  directories: z.array(z.string()).optional(),
  rules: z.array(z.object({ toolName: z.string(), ruleContent: z.string().optional() })).optional(),
  destination: z.string().optional(),
});
type Suggestion = z.infer<typeof Suggestion>;

const Permission = z.object({
  agent_id: z.string().optional(),
  tool_name: z.string(),
  tool_input: z.looseObject({}),
  permission_suggestions: z.array(Suggestion).default([]),
});

const Questions = z.array(
  z.object({
    question: z.string(),
    multiSelect: z.boolean().default(false),
    options: z.array(z.object({ label: z.string(), description: z.string().default("") })),
  }),
);

export function permission(payload: unknown, sandboxed: boolean): Request {
  const { agent_id: thread, tool_name: tool, tool_input: input, permission_suggestions } = Permission.parse(payload);
  const whose = { thread, undrawn: thread !== undefined, denialEnds: thread === undefined };
  const denial = { decision: { behavior: "deny", message: "The user declined this.", interrupt: whose.denialEnds } };
  const allow = (more: object): object => ({ decision: { behavior: "allow", ...more } });

  if (tool === "AskUserQuestion") {
    const fields = Questions.parse(input.questions).map(
      ({ question: text, multiSelect: multiple, options }, index): Field => ({
        id: `q${index + 1}`,
        text,
        multiple,
        free: true,
        options: numbered(options),
      }),
    );
    return {
      ask: { ...formOf("", fields), ...whose },
      output({ values }) {
        if (!values) return denial;
        const answers = Object.fromEntries(fields.map((field) => [field.text, labelsOf(field, values).join(", ")]));
        return allow({ updatedInput: { ...input, answers } });
      },
    };
  }

  const plan = tool === "ExitPlanMode";
  const setMode = (mode: string): Suggestion[] => [{ type: "setMode", mode, destination: "session" }];
  const lasting = !plan ? permission_suggestions : sandboxed ? [] : setMode("acceptEdits");
  const afterPlan = setMode(sandboxed ? "bypassPermissions" : "default");
  const choices: Choice[] = [
    { id: "1", label: plan && !sandboxed ? "Yes, and ask before edits" : "Yes", effect: "allow" },
    ...(lasting.length > 0 ? [always(lasting)] : []),
    { id: lasting.length > 0 ? "3" : "2", label: "No", effect: "deny" },
  ];
  const asker = thread ? "A subagent" : "Claude";
  const text = plan
    ? `${input.plan ?? ""}\n\nGo ahead with this plan?`
    : `${asker} wants to use ${tool}:\n\n${describe(input)}`;
  return {
    ask: { kind: "permission", text, choices, ...whose },
    output({ choice }) {
      const { effect } = choices.find(({ id }) => id === choice) ?? CANCEL;
      if (effect === "deny") return denial;
      const updatedPermissions = effect === "allow_always" ? lasting : plan ? afterPlan : undefined;
      return allow({ updatedPermissions, updatedInput: plan ? input : undefined });
    },
  };
}

/** Every part of the input, so that nothing is approved unseen. A command comes first, and stands alone. */
function describe({ command, ...rest }: Record<string, unknown>): string {
  const parts = Object.entries(rest).map(([name, value]) => {
    const text = shown(value);
    return `${shown(name)}:${text.includes("\n") ? "\n" : " "}${text}`;
  });
  return [...(command === undefined ? [] : [shown(command)]), ...parts].join("\n\n");
}

/** Several lines stand behind a bar, so that a command's later line cannot pass for its description. */
function shown(value: unknown): string {
  const text = (typeof value === "string" ? value : JSON.stringify(value, null, 2)).replace(
    MISLEADING,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  return text.includes("\n") ? `│ ${text.replaceAll("\n", "\n│ ")}` : text;
}

function always(suggestions: Suggestion[]): Choice {
  const parts = suggestions.map(({ type, mode, directories, rules, destination }) => {
    const allowed =
      directories ?? rules?.map((rule) => rule.toolName + (rule.ruleContent ? `(${rule.ruleContent})` : ""));
    const what =
      mode === "acceptEdits" ? "accept edits" : mode ? `switch to ${mode}` : `allow ${allowed?.join(", ") ?? type}`;
    return `${what} ${destination === "session" ? "for this session" : "from now on"}`;
  });
  return { id: "2", label: `Yes, and ${parts.join(", and ")}`, effect: "allow_always" };
}

const Elicitation = z.object({
  agent_id: z.string().optional(),
  mcp_server_name: z.string(),
  message: z.string(),
  requested_schema: z.unknown().optional(),
});

/** Null for one that is no form, such as a link to open: it is left to the terminal. */
export function elicitation(payload: unknown): Request | null {
  const { agent_id: thread, mcp_server_name: server, message, requested_schema } = Elicitation.parse(payload);
  const schema = readSchema(requested_schema);
  if (!schema) return null;
  return {
    ask: { ...formOf(`The MCP server ${server} asks: ${message}`, schema.fields), thread, undrawn: true },
    output: ({ values }) => (values ? { action: "accept", content: schema.content(values) } : { action: "decline" }),
  };
}
