# frozen_string_literal: true

module Candle
  class LLM
    # What a model is loaded from. Its name is `base@gguf_file@@tokenizer`, less the parts that it lacks.
    class Source
      NAME = /\A(.*?)(?:@([^@]+\.gguf))?(?:@@(.+))?\z/m

      attr_reader :base, :gguf_file, :tokenizer

      def initialize(name, gguf_file, tokenizer)
        @base, @file, @tokenizer = File.exist?(name) ? name : NAME.match(name).captures
        @file = File.path(gguf_file) if gguf_file
        @tokenizer = File.path(tokenizer) if tokenizer
      end

      def name = -[[base, *@file].join("@"), *tokenizer].join("@@")

      # As the engine spells it.
      def reference = @file && File.directory?(base) ? File.join(base, @file) : [base, *@file].join("@")

      # Takes note of where the model lies, and returns the tokenizer to use in place of its own, if any.
      def found(path)
        return tokenizer unless File.file?(path)

        @path = path
        @gguf_file = @file || File.basename(path)
        @tokenizer = tokenizer || LLM._registered_tokenizer(base)
      end

      # The last resort, once loading has failed. Nil unless the cause is a GGUF file's own tokenizer.
      def guess_tokenizer
        problem = gguf_file && !tokenizer && tokenizer_problem or return
        guess = LLM.guess_tokenizer(File.exist?(base) ? File.basename(base) : base)
        raise Error, "Failed to find tokenizer: #{problem}; name one with `tokenizer:`" if guess.end_with?(".gguf")

        Candle.logger.warn("Guessing the tokenizer #{guess}, because #{problem}")
        @tokenizer = guess
      end

      private

      def tokenizer_problem
        Core::Tokenizer.load(@path, "")
        nil
      rescue Error => e
        Values.failing("Failed to load model #{name}") { Core::Host.check_undamaged(@path) }
        e.message
      end
    end
  end
end
