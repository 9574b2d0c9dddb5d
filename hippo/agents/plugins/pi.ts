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
