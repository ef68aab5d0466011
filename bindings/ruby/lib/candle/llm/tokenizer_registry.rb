# frozen_string_literal: true

module Candle
  # Which tokenizer goes with a GGUF file.
  class LLM
    # Guesses, for a file that has no tokenizer of its own.
    KNOWN_TOKENIZERS = {
      "TheBloke/Mistral-7B-Instruct-v0.2-GGUF" => "mistralai/Mistral-7B-Instruct-v0.2",
      "TheBloke/Mistral-7B-v0.1-GGUF" => "mistralai/Mistral-7B-v0.1",
      "TheBloke/Llama-2-7B-Chat-GGUF" => "meta-llama/Llama-2-7b-chat-hf",
      "TheBloke/TinyLlama-1.1B-Chat-v1.0-GGUF" => "TinyLlama/TinyLlama-1.1B-Chat-v1.0",
      "TheBloke/phi-2-GGUF" => "microsoft/phi-2",
      **[4, 8, 14, 32, 72].to_h { |size| ["Qwen/Qwen3-#{size}B-GGUF", "Qwen/Qwen3-#{size}B"] },
      "microsoft/phi-4-gguf" => "microsoft/phi-4",
      "bartowski/Phi-3.5-mini-instruct-GGUF" => "microsoft/Phi-3.5-mini-instruct"
    }.freeze
    # The same, by fragments that occur in the id in this order.
    KNOWN_PATTERNS = {
      **%w[v0.2 v0.1].to_h { |v| ["mistral 7b instruct #{v}", "mistralai/Mistral-7B-Instruct-#{v}"] },
      "mistral 7b" => "mistralai/Mistral-7B-v0.1",
      **[8, 70].to_h { |size| ["llama 3 #{size}b", "meta-llama/Meta-Llama-3-#{size}B"] },
      **[7, 13, 70].to_h { |size| ["llama 2 #{size}b chat", "meta-llama/Llama-2-#{size}b-chat-hf"] },
      "tinyllama" => "TinyLlama/TinyLlama-1.1B-Chat-v1.0",
      **[9, 2].to_h { |size| ["gemma 2 #{size}b", "google/gemma-2-#{size}b"] },
      **[7, 2].to_h { |size| ["gemma #{size}b", "google/gemma-#{size}b"] },
      **[72, 32, 14, 8, 4, 1.8, 0.5].to_h { |size| ["qwen 3 #{size}b", "Qwen/Qwen3-#{size}B"] },
      "qwen 2.5" => "Qwen/Qwen2.5-0.5B", "qwen 2" => "Qwen/Qwen2-1.5B", "qwen" => "Qwen/Qwen-1_8B",
      "phi 3.5 mini" => "microsoft/Phi-3.5-mini-instruct", "phi 3 mini 4k" => "microsoft/Phi-3-mini-4k-instruct",
      "phi 3 medium" => "microsoft/Phi-3-medium-4k-instruct", "phi 3 small" => "microsoft/Phi-3-small-8k-instruct",
      "phi 3" => "microsoft/Phi-3-mini-4k-instruct", "phi-4" => "microsoft/phi-4", "phi 2" => "microsoft/phi-2",
      "phi 1.5" => "microsoft/phi-1_5", "phi" => "microsoft/phi-2"
    }.map { |fragments, id| [/#{fragments.split.map { |it| Regexp.escape(it) }.join('.*')}/i, id].freeze }.freeze
    private_constant :KNOWN_TOKENIZERS, :KNOWN_PATTERNS

    # Exact ids, and under :patterns an Array of [Regexp, id]. Users may change it.
    TOKENIZER_REGISTRY = KNOWN_TOKENIZERS.merge(patterns: KNOWN_PATTERNS.dup)

    class << self
      def register_tokenizer(pattern, tokenizer_id)
        case pattern
        when String then TOKENIZER_REGISTRY[pattern] = tokenizer_id.dup
        when Regexp then (TOKENIZER_REGISTRY[:patterns] ||= []).unshift([pattern, tokenizer_id])
        else raise ArgumentError, "a pattern must be a String or a Regexp, not #{pattern.class}"
        end
      end

      def guess_tokenizer(model_id)
        TOKENIZER_REGISTRY[model_id] || matching_tokenizer(model_id) { true } ||
          model_id.gsub(/-gguf/i, "").sub(/-q\d+_\w+\z/i, "")
      end

      # What the user has put in the registry for this id, which counts for more than the file's own tokenizer.
      def _registered_tokenizer(model_id)
        exact = TOKENIZER_REGISTRY[model_id]
        return exact if exact && !exact.equal?(KNOWN_TOKENIZERS[model_id])

        matching_tokenizer(model_id) { |entry| KNOWN_PATTERNS.none? { |known| known.equal?(entry) } }
      end

      private

      def matching_tokenizer(model_id)
        TOKENIZER_REGISTRY.fetch(:patterns, []).find { |entry| entry.first.match?(model_id) && yield(entry) }&.last
      end
    end
  end
end
