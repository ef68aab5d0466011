# frozen_string_literal: true

module Candle
  class LLM
    # Replies that may call tools.
    module ToolCalling
      # Generates once. With `execute`, it runs the calls that the reply makes.
      def chat_with_tools(messages, tools:, execute: false, config: nil, reset_cache: true)
        written = reply(Values.list(messages, "messages"), config:, tools:)
        calls = written.tool_calls.uniq
        turn = Conversation.turn(written.text, calls, presence(written.reasoning))
        raw = calls.empty? ? written.raw_text : Conversation::Memory.attach(written.raw_text, turn)
        ToolCallResult.new(tool_calls: calls, tool_results: execute ? calls.map { |call| run_tool(call, tools) } : [],
                           text_response: calls.empty? ? raw : presence(written.text.strip), raw_response: raw)
      end

      private

      def presence(text) = text.empty? ? nil : text

      def run_tool(call, tools)
        tool = tools.find { |candidate| candidate.name.to_s == call.name }
        return { tool_call: call, result: nil, error: "Unknown tool: #{call.name}" } unless tool

        { tool_call: call, result: tool.call(call.arguments), error: nil }
      rescue StandardError => e
        { tool_call: call, result: nil, error: e.message }
      end
    end
  end
end
