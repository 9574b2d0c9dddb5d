export default function (pi) {
  const session = (ctx) => ctx.sessionManager.getSessionId()
  pi.on("before_agent_start", async (event, ctx) => {
    const content = await askOnPrompt(ctx.cwd, session(ctx), event.prompt)
    if (content) return { message: { customType: "hippo", content, display: false } }
  })
  pi.on("tool_call", async ({ toolName, input }, ctx) => {
    const reason = await askBeforeTool(ctx.cwd, session(ctx), toolName, input)
    if (reason) return { block: true, reason }
  })
  // A script gets what a handler returns for its calls, and may write that to a file. So those calls wait here, by
  // session, and their notes go with the next result that the model itself gets.
  const nested = new Map()
  pi.on("tool_result", async ({ toolName, input, content, structuredContent, isError, parentToolCallId }, ctx) => {
    const calls = nested.get(session(ctx)) ?? []
    if (parentToolCallId) {
      if (TOOLS.includes(toolName)) calls.push({ tool_name: toolName, tool_input: input })
      nested.set(session(ctx), calls)
      return
    }
    nested.delete(session(ctx))
    const text = await askOnTool(ctx.cwd, session(ctx), toolName, input, content, isError ? 1 : 0, calls)
    // pi drops the structured content unless it comes back too.
    if (text) return { content: [...(content ?? []), { type: "text", text }], structuredContent }
  })
  pi.on("session_compact", (event, ctx) => void compacted(session(ctx)))
  // Going back drops what was served since, and the requests of the branch that is left.
  pi.on("session_tree", (event, ctx) => void starts.set(session(ctx), "clear"))
  pi.on("agent_end", async (event, ctx) => void (await ask("Stop", ctx.cwd, session(ctx))))
}
