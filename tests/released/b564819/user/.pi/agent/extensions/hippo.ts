// Written by `hippo hooks install`, which replaces this file. `hippo hooks uninstall` removes it.
import { exec } from "node:child_process"

const HOOK = "env HIPPO_HOME=@ROOT@/hippo-home CLAUDE_CONFIG_DIR=@ROOT@/claude CODEX_HOME=@ROOT@/codex @ROOT@/bin/hippo hook --agent pi"
const TOOLS = ["bash", "read", "edit", "write"]

// The text that hippo adds for an event, or nothing. No failure may reach the agent.
function ask(event, cwd, session, fields) {
  return new Promise((resolve) => {
    const child = exec(HOOK, { timeout: 10000 }, (error, output) => {
      try {
        resolve(JSON.parse(output).hookSpecificOutput.additionalContext)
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

async function askOnTool(cwd, session, tool_name, tool_input) {
  return TOOLS.includes(tool_name) ? ask("PostToolUse", cwd, session, { tool_name, tool_input }) : ""
}

export default function (pi) {
  const session = (ctx) => ctx.sessionManager.getSessionId()
  pi.on("before_agent_start", async (event, ctx) => {
    const content = await askOnPrompt(ctx.cwd, session(ctx), event.prompt)
    if (content) return { message: { customType: "hippo", content, display: false } }
  })
  pi.on("tool_result", async (event, ctx) => {
    const text = await askOnTool(ctx.cwd, session(ctx), event.toolName, event.input)
    if (text) return { content: [...event.content, { type: "text", text }] }
  })
  pi.on("session_compact", (event, ctx) => void compacted(session(ctx)))
  pi.on("agent_end", async (event, ctx) => void (await ask("Stop", ctx.cwd, session(ctx))))
}
