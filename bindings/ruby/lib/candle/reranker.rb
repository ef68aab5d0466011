# frozen_string_literal: true

require_relative "model"

module Candle
  # Orders documents by how well they answer a query. No document's score depends on the others.
  class Reranker
    include Model

    DEFAULT_MODEL_PATH = "cross-encoder/ms-marco-MiniLM-L-12-v2"

    POOLINGS = { "pooler" => nil, "cls" => "first", "mean" => "mean" }.freeze
    private_constant :POOLINGS

    def self.from_pretrained(model_id = DEFAULT_MODEL_PATH, **options) = allocate.send(:setup, model_id, **options)

    def initialize(model_path: DEFAULT_MODEL_PATH, **options)
      announce_deprecation
      setup(model_path, **options)
    end

    # `[{doc_id:, score:, text:}]`, best first. `options` are the engine's, such as `top_n: 5`.
    def rerank(query, documents, pooling_method: "pooler", apply_sigmoid: true, **options)
      documents = Values.list(documents, "documents")
      settings = settings(pooling: pooling(pooling_method), sigmoid: apply_sigmoid ? true : false, **options)
      ranking = Values.failing("Failed to rerank") do
        @core.rank(Values.text(query, "query"), Values.texts(documents, "documents"), settings)
      end
      ranking.map { |doc_id, score| { doc_id:, score:, text: documents[doc_id] } }
    end

    def rerank_with_pooling(query, documents, pooling_method)
      rerank(query, documents, pooling_method:, apply_sigmoid: false)
    end

    def rerank_sigmoid_with_pooling(query, documents, pooling_method) = rerank(query, documents, pooling_method:)

    def rerank_with_options(query, documents, pooling_method, apply_sigmoid)
      rerank(query, documents, pooling_method:, apply_sigmoid:).map { |entry| entry.values_at(:text, :score, :doc_id) }
    end

    def debug_tokenization(query, document)
      ids, segments = @core.encode(Values.text(query, "query"), Values.text(document, "document"), settings)
      { "token_ids" => ids, "token_type_ids" => segments, "attention_mask" => [1] * ids.size,
        "tokens" => ids.map { |id| tokenizer.id_to_token(id) } }
    end

    def inspect = Values.describe(self, model: model_id, device:)

    private

    def setup(model_id, device: nil, max_length: 512, cuda: false, tokenizer: nil, **options)
      unless max_length.nil? || (max_length.is_a?(Integer) && max_length.positive?)
        raise ArgumentError, "max_length must be an Integer from 1, not #{max_length.inspect}"
      end

      device ||= "cuda" if cuda && BuildInfo.cuda_available?
      load_encoder(Core::Reranker, model_id, device, tokenizer, options)
      @max_length = [*max_length, @core.max_length].min
      self
    end

    def settings(**options) = Values.json({ max_length: @max_length, **options }, "the options")

    def pooling(name)
      pooling = POOLINGS.fetch(name.to_s) do
        raise Error, "pooling_method must be one of #{POOLINGS.keys.join(', ')}, not #{name.inspect}"
      end
      pooling if @core.family == "bert"
    end
  end
end
