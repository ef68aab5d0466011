# frozen_string_literal: true

RSpec.describe Candle::Reranker do
  let(:model) { real(:reranker) }
  let(:expected) { reference(:reranking) }
  let(:query) { expected[:query] }
  let(:documents) { expected[:documents] }

  def scores(ranking) = ranking.sort_by { |entry| entry[:doc_id] }.map { |entry| entry[:score] }
  def sigmoid(logits) = logits.map { |logit| 1 / (1 + Math.exp(-logit)) }

  it "ranks by the sigmoid of transformers' logits" do
    ranking = model.rerank(query, documents)
    expect(scores(ranking)).to be_near(sigmoid(expected[:pooler]), 0.01)
    expect(ranking.map { |entry| entry[:doc_id] })
      .to eq(documents.each_index.sort_by { |index| -expected[:pooler][index] })
    expect(ranking.map { |entry| documents[entry[:doc_id]] }).to eq(ranking.map { |entry| entry[:text] })
    expect(model.rerank_with_options(query, documents, "pooler", true))
      .to eq(ranking.map { |it| it.values_at(:text, :score, :doc_id) })
    expect(model.rerank(query, documents, top_n: 1)).to eq(ranking.first(1))
  end

  it "keeps ties in order, takes no documents, and refuses an unknown pooling" do
    expect(model.rerank(query, ["same"] * 3).map { |entry| entry[:doc_id] }).to eq([0, 1, 2])
    expect(model.rerank(query, [])).to eq([])
    expect { model.rerank(query, documents, pooling_method: "max") }.to raise_error(RuntimeError, /"max"/)
  end

  it "cuts a pair as tokenizers does" do
    short = nil
    expect { short = described_class.new(model_path: model.model_id, max_length: 14) }
      .to output(/\A\[DEPRECATION\]/).to_stderr
    expect(short.debug_tokenization(query, documents.last)).to eq(expected[:cut].transform_keys(&:to_s))
    expect(short.inspect).to eq("#<Candle::Reranker model=#{model.model_id} device=cpu>")
  end

  %w[pooler cls mean].each do |pooling|
    it "F24 F34 scores a document by #{pooling} as it would alone" do
      together = scores(model.rerank_with_pooling(query, documents, pooling))
      expect(together).to be_near(expected[pooling.to_sym], 0.1)
      expect(documents.flat_map { |document| scores(model.rerank_with_pooling(query, [document], pooling)) })
        .to eq(together)
      expect(scores(model.rerank_sigmoid_with_pooling(query, documents, pooling))).to be_near(sigmoid(together), 1e-6)
    end
  end

  it "F25 gives a Qwen3 reranker's P(yes), and cuts only the document" do
    qwen = described_class.from_pretrained(expected[:qwen3][:folder], max_length: 200)
    expect(scores(qwen.rerank(query, documents, apply_sigmoid: false))).to be_near(expected[:qwen3][:logits], 0.05)
    expect(scores(qwen.rerank(query, documents))).to be_near(sigmoid(expected[:qwen3][:logits]), 0.02)
    ids = qwen.debug_tokenization(query, "word " * 1000)["token_ids"]
    expect([ids.size, qwen.tokenizer.decode(ids)]).to match([200, end_with("assistant\n<think>\n\n</think>\n\n")])
  end

  it "F34 falls back to the CPU" do
    expect(described_class.from_pretrained(expected[:qwen3][:folder], cuda: true).device).to eq(Candle::Device.cpu)
  end
end
