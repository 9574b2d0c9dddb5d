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
