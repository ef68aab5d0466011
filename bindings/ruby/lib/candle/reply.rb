# frozen_string_literal: true

require_relative "tool"

module Candle
  # True token counts and timings. `cached_tokens` are among the prompt's, and `reasoning_tokens` the completion's.
  Usage = Struct.new(:prompt_tokens, :cached_tokens, :completion_tokens, :reasoning_tokens, :prompt_seconds,
                     :completion_seconds, keyword_init: true)

  # What a reply has gained. `raw_text` is what the model wrote, with the markup of reasoning and calls.
  Delta = Struct.new(:text, :reasoning, :raw_text, :token_ids, :logprobs, keyword_init: true) do
    def self._from(fields) = new(**fields.slice(*members))
  end

  # A whole reply. `finish_reason` is :stop, :length or :tool_calls.
  Reply = Struct.new(*Delta.members, :tool_calls, :finish_reason, :usage, :dropped_messages, keyword_init: true) do
    def self._from(fields)
      calls = fields.fetch(:tool_calls, []).map do |call|
        ToolCall.new(name: call.dig(:function, :name), arguments: JSON.parse(call.dig(:function, :arguments)))
      end
      new(**fields.slice(*members), tool_calls: calls, finish_reason: fields[:finish_reason].to_sym,
                                    usage: Usage.new(**fields[:usage].slice(*Usage.members)))
    end

    def to_s = text
  end
end
