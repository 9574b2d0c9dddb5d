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
      async "tool.execute.before"({ sessionID, tool }, { args }) {
        const reason = await askBeforeTool(directory, sessionID, tool, args)
        if (reason) throw new Error(reason)
      },
      async "tool.execute.after"({ sessionID, tool, args }, result) {
        if (typeof result?.output !== "string") return // a script's call has none, and its result goes to the script
        const text = await askOnTool(directory, sessionID, tool, args, result.output, result.metadata?.exit)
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
    // Notes go in a message of their own. A tool's result may be on its way to a script, and nothing here tells.
    const tell = async (sessionID, text) => text && ctx.session.synthetic({ sessionID, text, resume: false })
    await ctx.session.hook("prompt", async ({ sessionID, prompt }) => {
      await tell(sessionID, await askOnPrompt(directory, sessionID, prompt.text)).catch(() => {})
    })
    await ctx.tool.hook("execute.before", async ({ sessionID, tool, input }) => {
      const reason = await askBeforeTool(directory, sessionID, tool, input)
      if (reason) throw new Error(reason)
    })
    await ctx.tool.hook("execute.after", async ({ sessionID, tool, input, result }) => {
      const text = result && (await askOnTool(directory, sessionID, tool, input, result.content, result.metadata?.exit))
      await tell(sessionID, text).catch(() => {})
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
