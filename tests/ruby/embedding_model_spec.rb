# frozen_string_literal: true

RSpec.describe Candle::EmbeddingModel do
  let(:model) { real(:embedder) }
  let(:id) { "sentence-transformers/all-MiniLM-L6-v2" }
  let(:expected) { reference(:embeddings) }
  let(:text) { expected[:text] }

  it "pools as transformers' hidden states say" do
    expect(model.embedding(text)).to have_attributes(shape: [1, 384], dtype: Candle::Tensor.zeros([1]).dtype)
    expect(model.embedding(text).first.to_a).to be_near(expected[:real][:pooled_normalized], 0.003)
    %i[pooled cls].each do |name|
      expect(model.embedding(text, pooling_method: name.to_s).values).to be_near(expected[:real][name], 0.03)
    end
    expect { model.embedding(text, pooling_method: "max") }.to raise_error(RuntimeError, /"max"/)
  end

  it "gives each token's vector, and pools those alike" do
    tokens = model.embeddings(text)
    expect(tokens.shape).to eq([1, model.tokenizer.encode(text).size, 384])
    { pool_embedding: "pooled", pool_and_normalize_embedding: "pooled_normalized", pool_cls_embedding: "cls" }
      .each do |method, pooling_method|
      expect(model.public_send(method, tokens))
        .to have_attributes(shape: [1, 384], values: be_near(model.embedding(text, pooling_method:).values, 1e-4))
    end
  end

  it "embeds a batch as it does each text" do
    texts = [text, "", "word " * 100]
    expect(model.embed_batch(texts).nested_values)
      .to eq(texts.map { |it| model.embedding(it, pooling_method: "model").values })
    expect([model.embed_batch([]).shape, model.embed_batch(texts, dimensions: 64).shape]).to eq([[0, 384], [3, 64]])
  end

  it "describes itself" do
    expect(model).to have_attributes(
      options: { "model_id" => id, "device" => "cpu", "tokenizer" => id, "model_type" => "MiniLM" }, dimensions: 384,
      inspect: "#<Candle::EmbeddingModel model=#{id} type=MiniLM device=cpu>",
      to_s: "#<Candle::EmbeddingModel model_type: MiniLM, model_id: #{id}, tokenizer: #{id}, embedding_size: nil>"
    )
    expect(Candle::EmbeddingModelType.all).to eq(%w[jina_bert standard_bert distilbert minilm])
  end

  it "still has its deprecated constructor" do
    made = nil
    expect { made = described_class.new(model_path: id, model_type: "BERT", embedding_size: 384) }
      .to output(/\A\[DEPRECATION\]/).to_stderr
    expect(made.inspect).to end_with("type=StandardBert device=cpu size=384>")
  end

  it "F21 takes its shape from config.json, and refuses an unknown type or a wrong size" do
    folder = expected[:bert][:folder]
    expect(described_class.from_pretrained(folder, model_type: "jina").embedding(text, pooling_method: "pooled").values)
      .to be_near(expected[:bert][:pooled], 0.02)
    expect { described_class.from_pretrained(folder, model_type: "bart") }.to raise_error(RuntimeError, /"bart"/)
    expect { described_class.from_pretrained(folder, embedding_size: 7) }.to raise_error(RuntimeError, /embedding_size/)
  end

  it "F22 runs DistilBERT as transformers does" do
    distilled = described_class.from_pretrained(expected[:distilbert][:folder])
    expect(distilled.model_type).to eq("DistilBert")
    expect(distilled.embedding(text, pooling_method: "pooled").values).to be_near(expected[:distilbert][:pooled], 0.02)
  end

  it "F23 keeps the plain mean as its default, and offers the model's own pooling, prompt and projection" do
    declared = described_class.from_pretrained(expected[:declared][:folder])
    expect(declared.embedding(text).values).to be_near(expected[:bert][:pooled_normalized], 0.005)
    expect([declared.embedding(text, pooling_method: "model"), declared.embed_batch([text])].map(&:values))
      .to all be_near(expected[:declared][:vector], 0.02)
  end

  it "F23 cuts a long text, and says so" do
    expect(model.embedding("word " * 1000)).to eq(model.embedding("word " * 254))
    expect(log.string).to eq("Cut 1 text to 256 tokens for #{id}\n")
  end
end
