import { MODEL_SLOT, PROMPT_SLOT, type Provider } from "./provider.ts";

export const gemini: Provider = {
  name: "gemini",
  label: "Gemini CLI",
  npmPackage: "@google/gemini-cli",
  sessionVariables: "GEMINI_CLI GEMINI_CLI_IDE_* GEMINI_CLI_NO_RELAUNCH",
  prompt: [`--prompt-interactive=${PROMPT_SLOT}`],
  model: [`--model=${MODEL_SLOT}`],
  titles: { busy: /^[✦⏲]\s/, asking: /^✋\s+Action Required/ },
};
