# frozen_string_literal: true

require_relative "device"
require_relative "tokenizer"

module Candle
  # What all models have in common. Threads may share one, and it keeps working in a child after fork.
  module Model
    attr_reader :model_id, :device, :tokenizer

    def options = { "model_id" => model_id, "device" => device.to_s }

    private

    # Loads the engine's model. The block, given the model's file or folder, names a tokenizer to use, or nil.
    def load_model(core_class, reference, device, options)
      # With none named, the engine takes the GPU only if the model fits.
      wanted = device.nil? ? "auto" : Device._from(device).to_s
      @path = loading { locate(Hub.reference(reference), options) }
      tokenizer = yield(@path)&.then { |named| find_tokenizer(Hub.reference(named)) }
      settings = Values.json({ **options, device: wanted, tokenizer: }, "the options")
      @core = loading { core_class.load(@path, settings) }
      @device = Device._from(@core.device.partition(":").first)
      @tokenizer = Tokenizer.new(@core.tokenizer)
    end

    def load_encoder(core_class, model_id, device, tokenizer, options)
      @model_id = -File.path(model_id)
      tokenizer &&= File.path(tokenizer)
      load_model(core_class, @model_id, device, options) { tokenizer unless tokenizer == @model_id }
    end

    def announce_deprecation
      $stderr.write("[DEPRECATION] `#{self.class}.new` is deprecated; use `#{self.class}.from_pretrained`\n")
    end

    def loading(&) = Values.failing("Failed to load model #{model_id}", &)

    def locate(reference, options)
      Core::Host.check_options(Values.json(options, "the options"))
      find = -> { Core::Host.locate(reference, options[:revision].to_s) }
      Hub.id?(reference) ? Values.failing("Failed to download", &find) : find.call
    end

    def find_tokenizer(reference)
      Values.failing("Failed to find tokenizer #{reference}") { Core::Tokenizer.load(reference, "") }
      reference
    end
  end
  private_constant :Model
end
