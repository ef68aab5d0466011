# frozen_string_literal: true

require_relative "../tool_call_parser"
require_relative "../values"

module Candle
  class LLM
    # Messages on their way to the engine, where their text can never become a control token.
    class Conversation
      ESSENTIAL = %w[role content tool_calls].freeze

      # What a String stood for, while its text is unchanged. A copy made by `dup` remembers too.
      Memory = Struct.new(:text, :meaning) do
        def self.attach(string, meaning)
          string.instance_variable_set(:@_candle_memory, new(string.dup.freeze, meaning).freeze)
          string
        end

        def self.recall(string, type)
          memory = string.instance_variable_get(:@_candle_memory)
          memory.meaning if memory&.text == string && memory&.meaning.is_a?(type)
        end
      end

      # The fields of an assistant's message that makes calls. It is a copy, since a tool may change its arguments.
      def self.turn(text, calls, reasoning = nil)
        calls = calls.map { |call| { type: "function", function: call.to_h } }
        Values.data({ content: text.to_s, reasoning_content: reasoning, tool_calls: calls }.compact, "a tool call")
      end

      attr_reader :json, :image_paths

      # With `tools`, calls that the history holds as text become calls again, so that the template shows them
      # in the model's own format. A part `{ type: "image", index: }` stands for one of `image_paths`.
      def initialize(messages, tools: false, image_paths: [])
        @image_paths = image_paths
        messages = Values.list(messages, "messages")
        plain = Values.data(messages.map { |message| usable_fields(message) }, "messages")
        plain = plain.zip(messages).map { |message, original| with_calls(message, original) } if tools
        @json = Values.generate(plain)
      end

      private

      # A stored message has more in it, such as a Time, which no template could use.
      def usable_fields(message)
        return message unless message.is_a?(Hash)

        message.select { |key, value| ESSENTIAL.include?(key.to_s) || data?(value) }
      end

      def data?(value)
        Values.data(value, "a field")
        true
      rescue TypeError
        false
      end

      def with_calls(message, original)
        return message unless message.is_a?(Hash) && message["role"] == "assistant" && !message.key?("tool_calls")
        return message unless message["content"].is_a?(String)

        remembered = Memory.recall(original[:content] || original["content"], Hash)
        return message.merge(remembered) if remembered

        turn = ToolCallParser.parse(message["content"])
        turn.has_tool_calls? ? message.merge(Conversation.turn(turn.text_response, turn.tool_calls)) : message
      end
    end
  end
end
