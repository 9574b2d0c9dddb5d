export default function (pi) {
  const session = (ctx) => ctx.sessionManager.getSessionId()
  pi.on("before_agent_start", async (event, ctx) => {
    const content = await askOnPrompt(ctx.cwd, session(ctx), event.prompt)
    if (content) return { message: { customType: "hippo", content, display: false } }
  })
  // A script gets what a handler returns for its calls, and may write that to a file. So those calls wait here, by
  // session, and their notes go with the next result that the model itself gets.
  const nested = new Map()
  pi.on("tool_result", async ({ toolName, input, content, structuredContent, parentToolCallId }, ctx) => {
    const calls = nested.get(session(ctx)) ?? []
    if (parentToolCallId) {
      if (TOOLS.includes(toolName)) calls.push({ tool_name: toolName, tool_input: input })
      nested.set(session(ctx), calls)
      return
    }
    nested.delete(session(ctx))
    const text = await askOnTool(ctx.cwd, session(ctx), toolName, input, calls)
    // pi drops the structured content unless it comes back too.
    if (text) return { content: [...(content ?? []), { type: "text", text }], structuredContent }
  })
  pi.on("session_compact", (event, ctx) => void compacted(session(ctx)))
  pi.on("session_tree", (event, ctx) => void compacted(session(ctx))) // going back drops what was served since
  pi.on("agent_end", async (event, ctx) => void (await ask("Stop", ctx.cwd, session(ctx))))
}
