# frozen_string_literal: true

require_relative "model"
require_relative "tensor"

module Candle
  # The names that `model_type:` takes.
  module EmbeddingModelType
    JINA_BERT = "jina_bert"
    STANDARD_BERT = "standard_bert"
    DISTILBERT = "distilbert"
    MINILM = "minilm"

    def self.all = suggested_model_paths.keys

    def self.suggested_model_paths
      { JINA_BERT => EmbeddingModel::DEFAULT_MODEL_PATH,
        STANDARD_BERT => "scientistcom/BiomedNLP-BiomedBERT-base-uncased-abstract-fulltext",
        DISTILBERT => "scientistcom/distilbert-base-uncased-finetuned-sst-2-english",
        MINILM => "sentence-transformers/all-MiniLM-L6-v2" }
    end
  end

  # Turns texts into vectors. The model's own files say how it is built: `model_type:` only labels it.
  class EmbeddingModel
    include Model

    DEFAULT_MODEL_PATH = "jinaai/jina-embeddings-v2-base-en"
    DEFAULT_TOKENIZER_PATH = "sentence-transformers/all-MiniLM-L6-v2"
    DEFAULT_EMBEDDING_MODEL_TYPE = EmbeddingModelType::JINA_BERT

    TYPES = { "JinaBert" => %w[jina_bert jina jinabert], "StandardBert" => %w[standard_bert bert standardbert],
              "DistilBert" => %w[distilbert], "MiniLM" => %w[minilm] }.freeze
    MINILM_WIDTH = 384
    # All but "model" ignore the model's prompt and projection, since users have stored vectors made that way.
    BARE = { prompt: "", project: false }.freeze
    POOLINGS = { "pooled" => { **BARE, pooling: "mean", normalize: false },
                 "pooled_normalized" => { **BARE, pooling: "mean", normalize: true },
                 "cls" => { **BARE, pooling: "first", normalize: false }, "model" => {} }.freeze
    private_constant :TYPES, :MINILM_WIDTH, :BARE, :POOLINGS

    def self.from_pretrained(model_id = DEFAULT_MODEL_PATH, **options) = allocate.send(:setup, model_id, **options)

    attr_reader :model_type

    def initialize(model_path: DEFAULT_MODEL_PATH, tokenizer_path: DEFAULT_TOKENIZER_PATH,
                   model_type: DEFAULT_EMBEDDING_MODEL_TYPE, **options)
      announce_deprecation
      setup(model_path, tokenizer: tokenizer_path, model_type:, **options)
    end

    # [1, dimensions]
    def embedding(text, pooling_method: "pooled_normalized", **options)
      embed([Values.text(text, "text")], pooling_method, options)
    end

    # [texts, dimensions], as the model's makers meant: with its own pooling, prompt and normalization.
    # `options` are the engine's, such as `prompt_name: "query"` and `dimensions: 256`.
    def embed_batch(texts, pooling_method: "model", **options)
      embed(Values.texts(texts, "texts"), pooling_method, options)
    end

    # [1, tokens, width], not pooled.
    def embeddings(text) = vectors(:embed_tokens, Values.text(text, "text"), { prompt: "" }).unsqueeze(0)

    def pool_embedding(tensor) = token_vectors(tensor).mean(1)
    def pool_cls_embedding(tensor) = token_vectors(tensor).transpose(0, 1).get(0).contiguous

    def pool_and_normalize_embedding(tensor)
      pooled = pool_embedding(tensor)
      pooled / pooled.sqr.sum(1).sqrt.unsqueeze(1)
    end

    # The length of a vector from `embed_batch`.
    def dimensions = @core.dimensions

    def options
      super.merge({ "tokenizer" => @tokenizer_id, "model_type" => model_type, "embedding_size" => @size }.compact)
    end

    def inspect = Values.describe(self, model: model_id, type: model_type, device:, size: @size)

    def to_s
      "#<Candle::EmbeddingModel model_type: #{model_type}, model_id: #{model_id}, tokenizer: #{@tokenizer_id}, " \
        "embedding_size: #{@size.inspect}>"
    end

    private

    def setup(model_id, device: nil, tokenizer: nil, model_type: nil, embedding_size: nil, **options)
      @model_type = model_type && type_named(model_type)
      @size = embedding_size
      @tokenizer_id = -File.path(tokenizer || model_id)
      load_encoder(Core::Embedder, model_id, device, tokenizer, options)
      check_size if @size
      @model_type ||= own_type
      self
    end

    def type_named(name)
      known = EmbeddingModelType.all.join(", ")
      TYPES.find { |_, names| names.include?(name.to_s.downcase) }&.first or
        raise Error, "Failed to load model: model_type must be one of #{known}, not #{name.inspect}"
    end

    def own_type
      return "DistilBert" if @core.family == "distilbert"

      config = File.join(@path, "config.json")
      return "JinaBert" if File.file?(config) && File.binread(config).match?(/"position_embedding_type"\s*:\s*"alibi"/)

      @core.family == "bert" && dimensions == MINILM_WIDTH ? "MiniLM" : "StandardBert"
    end

    def check_size
      width = embeddings(".").shape.last
      loading { raise Error, "embedding_size is #{@size.inspect}, but the model's is #{width}" } unless @size == width
    end

    def embed(texts, pooling_method, options)
      pooling = POOLINGS.fetch(pooling_method.to_s) do
        raise Error, "pooling_method must be one of #{POOLINGS.keys.join(', ')}, not #{pooling_method.inspect}"
      end
      pooling = pooling.except(:prompt) if options[:prompt_name]
      vectors(:embed, texts, pooling.merge(Values.data(options, "the options").transform_keys(&:to_sym)))
    end

    def vectors(method, input, options)
      bytes, shape, cut = Values.failing("Failed to create embeddings") do
        @core.public_send(method, input, Values.generate(options))
      end
      warn_of_cut(cut, options[:max_length] || @core.max_length) if cut.positive?
      Tensor._packed(bytes, shape)
    end

    def warn_of_cut(count, limit)
      Candle.logger.warn("Cut #{count} #{count == 1 ? 'text' : 'texts'} to #{limit} tokens for #{model_id}")
    end

    def token_vectors(tensor)
      tensor.rank == 3 ? tensor : raise(Error, "pooling needs shape [batch, tokens, width], not #{tensor.shape}")
    end
  end
end
