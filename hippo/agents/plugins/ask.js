// Written by `hippo hooks install`, which replaces this file. `hippo hooks uninstall` removes it.
import { exec } from "node:child_process"

const HOOK = ""
const TOOLS = []
const SHELLS = []

// The text that hippo has for an event, or nothing. hippo counts that text as served, so ask only where it can be
// handed to the model. No failure may reach the agent.
function ask(event, cwd, session, fields) {
  return new Promise((resolve) => {
    const child = exec(`exec ${HOOK}`, { timeout: 10000, killSignal: "SIGKILL" }, (error, output) => {
      try {
        const answer = JSON.parse(output).hookSpecificOutput
        resolve(error ? "" : (answer.additionalContext ?? answer.permissionDecisionReason))
      } catch {
        resolve("")
      }
    })
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify({ hook_event_name: event, cwd, session_id: session, ...fields }))
  }).catch(() => "")
}

// A session's start is reported with its next prompt or tool result, as only those can carry text to the model.
const starts = new Map()

async function askOnStart(cwd, session) {
  const source = starts.get(session) ?? "startup"
  starts.set(session, "")
  return source && ask("SessionStart", cwd, session, { source })
}

const joined = (...texts) => texts.filter(Boolean).join("\n")

async function askOnPrompt(cwd, session, prompt) {
  return joined(await askOnStart(cwd, session), await ask("UserPromptSubmit", cwd, session, { prompt }))
}

const compacted = (session) => starts.set(session, "compact")

// The reason not to run a command, if a rule guards it.
async function askBeforeTool(cwd, session, tool_name, tool_input) {
  return SHELLS.includes(tool_name) ? ask("PreToolUse", cwd, session, { tool_name, tool_input }) : ""
}

// `exit_code` is a command's, if it has ended. `nested_calls` are those that a script or another tool made.
async function askOnTool(cwd, session, tool_name, tool_input, content, exit_code, nested_calls = []) {
  const stdout = Array.isArray(content) ? joined(...content.map((part) => part.text)) : content
  const ending = { stdout, exit_code, interrupted: !Number.isInteger(exit_code) }
  const fields = { tool_name, tool_input, tool_response: SHELLS.includes(tool_name) ? ending : {}, nested_calls }
  const watched = TOOLS.includes(tool_name) || nested_calls.length
  const opening = starts.get(session) && (await askOnStart(cwd, session))
  return joined(opening, watched && (await ask("PostToolUse", cwd, session, fields)))
}
