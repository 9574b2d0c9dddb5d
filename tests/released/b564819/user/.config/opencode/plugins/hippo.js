// Written by `hippo hooks install`, which replaces this file. `hippo hooks uninstall` removes it.
import { exec } from "node:child_process"

const HOOK = "env HIPPO_HOME=@ROOT@/hippo-home CLAUDE_CONFIG_DIR=@ROOT@/claude CODEX_HOME=@ROOT@/codex @ROOT@/bin/hippo hook --agent opencode"
const TOOLS = ["bash", "shell", "read", "edit", "write", "multiedit", "patch", "apply_patch"]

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

export default {
  id: "hippo",

  // OpenCode 1.x
  async server({ directory }) {
    return {
      async "chat.message"({ sessionID }, { message, parts }) {
        const typed = parts.filter((part) => part.type === "text" && !part.synthetic).map((part) => part.text)
        const text = await askOnPrompt(directory, sessionID, typed.join("\n"))
        const id = `${parts.at(-1)?.id ?? `prt_${message.id}`}hippo` // parts are kept in the order of their ids
        if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
      },
      async "tool.execute.after"({ sessionID, tool, args }, result) {
        const text = await askOnTool(directory, sessionID, tool, args)
        if (text) result.output += `\n${text}`
      },
      async event({ event }) {
        if (event.type === "session.compacted") compacted(event.properties.sessionID)
        if (event.type === "session.idle") await ask("Stop", directory, event.properties.sessionID)
      },
    }
  },

  // OpenCode 2.x
  async setup(ctx) {
    const directory = ctx.location.directory
    await ctx.session.hook("prompt", async ({ sessionID, prompt }) => {
      const text = await askOnPrompt(directory, sessionID, prompt.text)
      if (text) await ctx.session.synthetic({ sessionID, text, resume: false }).catch(() => {})
    })
    await ctx.tool.hook("execute.after", async (call) => {
      const text = call.result && (await askOnTool(directory, call.sessionID, call.tool, call.input))
      if (text) call.result = { ...call.result, content: [...call.result.content, { type: "text", text }] }
    })
    const follow = async () => {
      for await (const { type, data } of ctx.event.subscribe()) {
        if (type === "session.compaction.ended") compacted(data.sessionID)
        if (/^session\.execution\.(succeeded|failed|interrupted)$/.test(type)) await ask("Stop", directory, data.sessionID)
      }
    }
    follow().catch(() => {})
    // `opencode run` ends at once after its reply, and waits only for this.
    return async () => void (await ask("SessionEnd", directory, ""))
  },
}
