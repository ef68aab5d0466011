# frozen_string_literal: true

require_relative "tool"
require_relative "values"

module Candle
  # Finds calls in text that came from elsewhere. A model's own replies are parsed by the engine, in its format.
  class ToolCallParser
    # A block that is never closed ends at the next one, so the search takes linear time.
    DEFAULT_PATTERN = %r{<tool_call>((?:(?!<tool_call>).)*?)</tool_call>}m

    ParseResult = Struct.new(:text_response, :tool_calls, keyword_init: true) do
      def has_tool_calls? = tool_calls.to_a.any?
    end

    def self.parse(text, available_tools: []) = new.parse(text, available_tools:)

    # Its first group captures a call's JSON.
    attr_reader :pattern

    def initialize(pattern: DEFAULT_PATTERN)
      @pattern = pattern
    end

    def parse(text, available_tools: [])
      names = available_tools.map { |tool| (tool.respond_to?(:name) ? tool.name : tool).to_s }
      parts = split(Values.text(text, "text"))
      calls = parts.flat_map { |answer, _| answer.scan(pattern) }.filter_map { |match| call_in(Array(match).first) }
      calls.select! { |call| names.include?(call.name) } unless names.empty?
      rest = parts.map { |answer, reasoning| "#{answer.gsub(pattern, '')}#{reasoning}" }.join.strip
      ParseResult.new(text_response: rest.empty? ? nil : rest, tool_calls: calls.uniq)
    end

    private

    # Pairs of an answer and the reasoning after it. The prompt may have opened the reasoning, and the limit on
    # length may have cut it.
    def split(text)
      before, close, after = text.partition("</think>")
      opened = !close.empty? && !before.include?("<think>")
      parts = (opened ? after : text).split(%r{(<think>.*?(?:</think>|\z))}m).each_slice(2).to_a
      opened ? [["", before + close], *parts] : parts
    end

    def call_in(json)
      call = JSON.parse(json.to_s)
      return unless call.is_a?(Hash) && call["name"].is_a?(String)

      arguments = call["arguments"] || call["parameters"] || {}
      arguments = JSON.parse(arguments) if arguments.is_a?(String)
      ToolCall.new(name: call["name"], arguments:) if arguments.is_a?(Hash)
    rescue JSON::ParserError
      nil
    end
  end
end
