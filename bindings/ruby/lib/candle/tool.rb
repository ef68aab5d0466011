# frozen_string_literal: true

module Candle
  # A function that a model may call. `parameters` is the JSON schema of its arguments.
  class Tool
    attr_reader :name, :description, :parameters

    def initialize(name:, description:, parameters: {}, &block)
      @name = name
      @description = description
      @parameters = parameters
      @block = block
    end

    def call(arguments)
      raise Error, "the tool #{name} was made without a block" unless @block

      @block.call(arguments)
    end

    def to_tool_definition
      { "type" => "function",
        "function" => { "name" => name, "description" => description, "parameters" => parameters } }
    end
  end

  # `arguments` has String keys.
  ToolCall = Struct.new(:name, :arguments, keyword_init: true)

  # One turn. Each of `tool_results` is `{tool_call:, result:, error:}`.
  ToolCallResult = Struct.new(:tool_calls, :tool_results, :text_response, :raw_response, keyword_init: true) do
    def has_tool_calls? = tool_calls.to_a.any?
    def success? = tool_results.to_a.none? { |result| result[:error] }
  end
end
