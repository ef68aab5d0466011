# frozen_string_literal: true

require_relative "llm"

module Candle
  # A model that answers questions about images. It keeps no conversation, and threads may share it.
  class VLM
    include Model

    LOAD_OPTIONS = %i[chat_template context draft kv_type memory prefix_cache quantize revision threads].freeze
    Conversation = LLM.const_get(:Conversation)
    Request = LLM.const_get(:Request)
    private_constant :LOAD_OPTIONS, :Conversation, :Request

    # `model_id` is a hub id, a folder or a GGUF file. Options that the engine lacks are ignored.
    def self.from_pretrained(model_id, device: nil, **options) = new(model_id, device, options)
    private_class_method :new

    def initialize(model_id, device, options)
      @model_id = -File.path(model_id)
      (options.keys - LOAD_OPTIONS).each { |key| Candle.logger.warn("Candle::VLM ignores the option #{key}") }
      load_model(Core::LanguageModel, @model_id, device, options.slice(*LOAD_OPTIONS)) { nil }
    end

    # The likeliest answer, in at most `max_length` tokens.
    def ask(image_path, question, max_length: 256)
      content = [{ type: "image", index: 0 }, { type: "text", text: Values.text(question, "the question") }]
      conversation = Conversation.new([{ role: "user", content: }], image_paths: [File.path(image_path)])
      options = GenerationConfig.deterministic(max_length:, repetition_penalty: 1)._engine_options
      Request.new(@core, conversation, options).run.text.strip
    end

    def describe(image_path, max_length: 256) = ask(image_path, "Describe this image in detail.", max_length:)

    def inspect = Values.describe(self, model_id: model_id.inspect, device:)
  end
end
