// Written by `hippo hooks install`, which replaces this file. `hippo hooks uninstall` removes it.
import { exec } from "node:child_process"

const HOOK = ""
const TOOLS = []

// The text that hippo adds for an event, or nothing. hippo counts that text as served, so ask only where it can be
// handed to the model. No failure may reach the agent.
function ask(event, cwd, session, fields) {
  return new Promise((resolve) => {
    const child = exec(`exec ${HOOK}`, { timeout: 10000, killSignal: "SIGKILL" }, (error, output) => {
      try {
        resolve(error ? "" : JSON.parse(output).hookSpecificOutput.additionalContext)
      } catch {
        resolve("")
      }
    })
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify({ hook_event_name: event, cwd, session_id: session, ...fields }))
  }).catch(() => "")
}

// A session's start is reported with its next prompt, as only a prompt can carry text to the model.
const starts = new Map()

async function askOnPrompt(cwd, session, prompt) {
  const source = starts.get(session) ?? "startup"
  starts.set(session, "")
  const opening = source && (await ask("SessionStart", cwd, session, { source }))
  return [opening, await ask("UserPromptSubmit", cwd, session, { prompt })].filter(Boolean).join("\n")
}

const compacted = (session) => starts.set(session, "compact")

// `nested_calls` are those that a script or another tool made.
async function askOnTool(cwd, session, tool_name, tool_input, nested_calls = []) {
  const watched = TOOLS.includes(tool_name) || nested_calls.length
  return watched ? ask("PostToolUse", cwd, session, { tool_name, tool_input, nested_calls }) : ""
}
