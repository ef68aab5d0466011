# frozen_string_literal: true

require_relative "generation_config"
require_relative "llm/conversation"
require_relative "llm/request"
require_relative "llm/source"
require_relative "llm/structured"
require_relative "llm/tokenizer_registry"
require_relative "llm/tool_calling"
require_relative "model"

module Candle
  # A language model. Any number of threads may call it at once, and their requests are batched.
  # `reset_cache:` has no effect: a matching prefix is always reused, and that never changes a reply.
  class LLM
    include Model
    include Structured
    include ToolCalling

    # By how the family's name in config.json begins. The first that fits counts.
    MODEL_TYPES = { "llama" => "Llama", "mistral" => "Mistral", "gemma" => "Gemma", "qwen3" => "Qwen3",
                    "qwen" => "Qwen", "phi" => "Phi", "granitemoehybrid" => "GraniteMoeHybrid",
                    "granite" => "Granite", "glm" => "Glm4" }.freeze
    # What a String from `apply_chat_template` remembers.
    Rendering = Struct.new(:conversation, :model_id)
    private_constant :MODEL_TYPES, :Conversation, :Rendering, :Request, :Source, :Structured, :ToolCalling

    # `model_id` is a hub id, a folder or a GGUF file. `options` are the engine's, such as `quantize: :q8`.
    def self.from_pretrained(model_id, device: nil, gguf_file: nil, tokenizer: nil, **options)
      new(Source.new(File.path(model_id), gguf_file, tokenizer), device, options)
    end
    private_class_method :new

    def initialize(source, device, options)
      @source = source
      load_model(Core::LanguageModel, source.reference, device, options) { |path| source.found(path) }
    rescue Error
      source.guess_tokenizer ? retry : raise
    end

    def model_id = @source.name
    alias model_name model_id

    def generate(prompt, config: nil, reset_cache: true) = write(input_of(prompt), config)
    def chat(messages, config: nil, reset_cache: true) = write(Conversation.new(messages), config)

    def generate_stream(prompt, config: nil, reset_cache: true, &block)
      block ? write(input_of(prompt), config, &block) : enum_for(__method__, prompt, config:, reset_cache:)
    end

    def chat_stream(messages, config: nil, reset_cache: true, &block)
      block ? write(Conversation.new(messages), config, &block) : enum_for(__method__, messages, config:, reset_cache:)
    end

    # A Reply to messages or to a prompt, with the reasoning and the calls apart from the text.
    # Yields each Delta if there is a block.
    def reply(input, config: nil, tools: [], &block)
      definitions = Values.data(Values.list(tools, "tools").map(&:to_tool_definition), "tools")
      input = input.respond_to?(:to_str) ? input_of(input) : Conversation.new(input, tools: definitions.any?)
      options = check_config(config)._engine_options.merge(tools: (definitions if definitions.any?))
      Request.new(@core, input, options).run(&block)
    end

    def reply_stream(input, **options, &block)
      block ? reply(input, **options, &block) : enum_for(__method__, input, **options)
    end

    # The prompt that `chat` would use. While it is unchanged, `generate` knows which parts are message text.
    def apply_chat_template(messages)
      conversation = Conversation.new(messages)
      Conversation::Memory.attach(render(conversation), Rendering.new(conversation, model_id))
    end

    def clear_cache = nil

    # The most tokens in a prompt and its reply together.
    def context_length = @core.context

    def eos_token = tokenizer.get_special_tokens["eos_token"]&.then { |id| tokenizer.id_to_token(id) }.to_s
    alias cached_eos_token eos_token

    def model_eos_tokens = [eos_token] | (@core.family.start_with?("gemma") ? ["<end_of_turn>", "</s>"] : [])

    def options
      super.merge({ "model_type" => model_type, "tokenizer_source" => @source.tokenizer, **gguf_options }.compact)
    end

    def inspect
      Values.describe(self, model: @source.base, gguf: @source.gguf_file, device:, type: model_type,
                            arch: gguf_options["architecture"])
    end

    private

    def model_type
      return "QuantizedGGUF" if @source.gguf_file

      family = @core.family
      MODEL_TYPES.find { |start, _| family.start_with?(start) }&.last || family.split("_").map(&:capitalize).join
    end

    def gguf_options
      return {} unless @source.gguf_file

      { "base_model" => @source.base, "gguf_file" => @source.gguf_file,
        "architecture" => @core.family.delete_suffix("_text"),
        "eos_token_id" => tokenizer.get_special_tokens["eos_token"] }
    end

    def check_config(config)
      return config || GenerationConfig.balanced if config.nil? || config.is_a?(GenerationConfig)

      raise TypeError, "config must be a Candle::GenerationConfig, not #{config.class}"
    end

    # Without the BOS that encoding puts back.
    def render(conversation)
      prompt = Values.failing("Failed to apply the chat template") { @core.render(conversation.json, "{}") }
      bos = tokenizer.get_special_tokens["bos_token"]
      bos && tokenizer.encode("").first == bos ? prompt.delete_prefix(tokenizer.id_to_token(bos)) : prompt
    end

    def input_of(prompt)
      text = Values.text(prompt, "the prompt")
      rendering = Conversation::Memory.recall(prompt, Rendering) or return text
      return rendering.conversation if rendering.model_id == model_id || render(rendering.conversation) == text

      raise ArgumentError, "this prompt is in the chat format of #{rendering.model_id}, not that of #{model_id}"
    end

    # Generates one String, in which any reasoning stays.
    def write(input, config, &block)
      config = check_config(config)
      request = Request.new(@core, input, reasoning_options(input, config).merge(config._engine_options))
      reply = request.run(&(block && ->(delta) { yield config.debug_tokens ? labels(delta.token_ids) : delta.text }))
      prompt = config.include_prompt ? prompt_ids(input) : []
      config.debug_tokens && !block ? labels(prompt + reply.token_ids) : tokenizer.decode(prompt) + reply.text
    end

    # With a constraint, the answer is the whole String, so by default the model does not think first.
    def reasoning_options(input, config)
      return { inline_reasoning: true } unless config.constraint

      input.is_a?(String) ? {} : { thinking_budget: 0 }
    end

    def prompt_ids(input) = tokenizer.encode(input.is_a?(String) ? input : render(input))

    def labels(ids) = ids.map { |id| "[#{id}:#{tokenizer._spelling(id)}]" }.join
  end
end
