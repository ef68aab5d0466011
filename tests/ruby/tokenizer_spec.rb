# frozen_string_literal: true

RSpec.describe Candle::Tokenizer do
  let(:expected) { reference(:tokens) }
  let(:texts) { expected[:texts] }
  let(:bert) { described_class.from_file(expected[:plain_file]) }

  it "encodes and decodes as tokenizers does" do
    ids, tokens = expected[:plain].values_at(:ids, :tokens)
    expect([bert.encode_batch(texts), bert.encode_batch_to_tokens(texts)]).to eq([ids, tokens])
    expect(bert.encode_with_tokens(texts[0])).to eq(ids: ids[0], tokens: tokens[0])
    expect(bert.encode_to_tokens(texts[0], add_special_tokens: false)).to eq(tokens[0][1...-1])
    expect([true, false].map { |skip_special_tokens| bert.decode(ids[0], skip_special_tokens:) })
      .to eq(expected[:decoded])
  end

  it "pads and truncates as tokenizers does" do
    { longest: bert.with_padding(length: 3, max_length: 99), left: bert.with_padding(length: 8, direction: "left"),
      cut: bert.with_truncation(5), both: bert.with_padding(length: 7).with_truncation(5),
      stored: described_class.from_pretrained("sentence-transformers/all-MiniLM-L6-v2") }.each do |name, tokenizer|
      expect(tokenizer.encode_batch(texts)).to eq(expected[name][:ids])
    end
    expect(bert.with_truncation(2).encode(texts[0], add_special_tokens: false)).to eq(expected[:plain][:ids][0][1, 2])
  end

  it "knows its vocabulary" do
    special = { "cls_token" => 101, "sep_token" => 102, "pad_token" => 0, "unk_token" => 100, "mask_token" => 103 }
    expect(bert.with_padding.with_truncation(9)).to have_attributes(
      options: { "vocab_size" => 30_522, "vocab_size_base" => 30_522, "special_tokens" => special,
                 "padding" => { "enabled" => true }, "truncation" => { "enabled" => true, "max_length" => 9 } },
      to_s: "#<Candle::Tokenizer vocab_size=30522 special_tokens=5 padding=enabled truncation=9>"
    )
    expect([bert.get_vocab["hello"], bert.id_to_token(7592), bert.token_to_id("hello")]).to eq([7592, "hello", 7592])
    expect([true, false].map { |with_added_tokens| scripted.tokenizer.vocab_size(with_added_tokens:) })
      .to eq([261, 256])
  end

  it "takes an old id that has no owner" do
    folder = reference(:embeddings)[:bert][:folder]
    with_hub("google-bert/bert-base-uncased" => [expected[:plain_file]]) do
      expect(described_class.from_pretrained("bert-base-uncased").encode_batch(texts)).to eq(expected[:plain][:ids])
      expect(Candle::EmbeddingModel.from_pretrained(folder, tokenizer: "bert-base-uncased").options)
        .to include("tokenizer" => "bert-base-uncased")
    end
  end

  it "refuses what it does not have" do
    expect { bert.id_to_token(10**9) }.to raise_error(RuntimeError, /1000000000/)
    expect { bert.decode(["1"]) }.to raise_error(TypeError)
    expect { bert.with_truncation(-1) }.to raise_error(ArgumentError)
    expect { described_class.from_file(scratch / "absent.json") }.to raise_error(RuntimeError, /\AFailed to load/)
    expect { with_hub { described_class.from_pretrained("org/absent") } }
      .to raise_error(RuntimeError, /\AFailed to download/)
  end

  it "F30 uses the special tokens that a model declares, and looks up a pad token" do
    expect(real(:chat).tokenizer.get_special_tokens)
      .to eq("bos_token" => 1, "eos_token" => 2, "pad_token" => 2, "unk_token" => 0)
    expect(bert.with_padding(length: 3, pad_token: "[MASK]").encode("")).to eq([101, 102, 103])
  end

  it "F30 reads a SentencePiece file" do
    tiny = reference(:tiny_llama)
    tokenizer = described_class.from_file("#{tiny[:folder]}/tokenizer.model")
    expect(tokenizer.encode(tiny[:prompt], add_special_tokens: false)).to eq(tiny[:pieces])
  end
end
