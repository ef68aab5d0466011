# frozen_string_literal: true

module Candle
  # The model was still calling tools in the last turn that it was allowed.
  class AgentMaxIterationsError < StandardError; end

  # `iterations` counts generations. `messages` lacks the final answer.
  AgentResult = Struct.new(:response, :messages, :iterations, :tool_calls_made, keyword_init: true)

  # Lets a model call tools until it answers.
  class Agent
    MAX_ITERATIONS = 10

    attr_reader :llm, :tools, :system_prompt, :max_iterations

    def initialize(llm, tools:, system_prompt: nil, max_iterations: MAX_ITERATIONS)
      @llm = llm
      @tools = tools
      @system_prompt = system_prompt
      @max_iterations = max_iterations
    end

    def run(user_message, **options)
      messages = [{ role: "user", content: user_message }]
      messages.unshift({ role: "system", content: system_prompt }) if system_prompt
      1.upto(max_iterations) do |iteration|
        turn = llm.chat_with_tools(messages, tools:, execute: true, **options)
        return result(turn, messages, iteration) unless turn.has_tool_calls?

        messages += [{ role: "assistant", content: turn.raw_response }, *turn.tool_results.map { |it| report(it) }]
      end
      raise AgentMaxIterationsError, "Agent exceeded maximum iterations (#{max_iterations})"
    end

    private

    def result(turn, messages, iterations)
      AgentResult.new(response: turn.text_response || turn.raw_response, messages:, iterations:,
                      tool_calls_made: messages.count { |message| message[:role] == "tool" })
    end

    def report(outcome)
      text = outcome[:error] ? "Error: #{outcome[:error]}" : JSON.generate(outcome[:result], allow_nan: true)
      { role: "tool", content: "[#{outcome[:tool_call]&.name || 'unknown'}] #{text}" }
    end
  end
end
