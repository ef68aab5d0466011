# frozen_string_literal: true

RSpec.describe Candle::LLM, "loading" do
  let(:script) { ScriptedModel.new("Hello", " there") }
  let(:gguf) { Pathname(reference(:tiny_llama)[:gguf]) }
  let(:folder) { Pathname(reference(:tiny_llama)[:folder]) }
  let(:file) { gguf.basename.to_s }

  around do |example|
    registry = described_class::TOKENIZER_REGISTRY
    before = registry.merge(patterns: registry[:patterns].dup)
    example.run
    registry.replace(before)
  end

  def load(...) = described_class.from_pretrained(...)

  it "describes a safetensors model" do
    id = "HuggingFaceTB/SmolLM2-135M-Instruct"
    expect(real(:chat)).to have_attributes(
      model_id: id, model_name: id, device: Candle::Device.cpu, tokenizer: an_instance_of(Candle::Tokenizer),
      eos_token: "<|im_end|>", cached_eos_token: "<|im_end|>", model_eos_tokens: ["<|im_end|>"], clear_cache: nil,
      options: { "model_id" => id, "device" => "cpu", "model_type" => "Llama" }, context_length: 8192,
      inspect: "#<Candle::LLM model=#{id} device=cpu type=Llama>"
    )
  end

  it "describes a GGUF model, and takes its name back as an id" do
    with_hub("org/tiny-GGUF" => [gguf], "org/tiny" => folder.children) do
      name = "org/tiny-GGUF@#{file}@@org/tiny"
      expect([load("org/tiny-GGUF", gguf_file: file, tokenizer: "org/tiny"), load(name)]).to all have_attributes(
        options: { "model_id" => name, "device" => "cpu", "model_type" => "QuantizedGGUF", "gguf_file" => file,
                   "base_model" => "org/tiny-GGUF", "architecture" => "llama", "eos_token_id" => 2,
                   "tokenizer_source" => "org/tiny" },
        inspect: "#<Candle::LLM model=org/tiny-GGUF gguf=#{file} device=cpu type=QuantizedGGUF arch=llama>"
      )
    end
  end

  it "F1 loads from a file, a folder, or HF_HOME while offline" do
    texts = with_hub("org/tiny" => folder.children) do
      [load(gguf), load(gguf.dirname, gguf_file: file), load(folder.to_s), load("org/tiny", device: "cpu")]
        .map { |llm| llm.generate(reference(:tiny_llama)[:prompt], config: greedy(max_length: 1, debug_tokens: true)) }
    end
    expect(texts).to all start_with("[#{reference(:tiny_llama)[:next]}:")
  end

  it "begins its errors as callers expect" do
    scratch.join("page.gguf").write("<html>Not found</html>")
    with_hub do
      expect { load("org/absent") }.to raise_error(RuntimeError, /\AFailed to load.*Failed to download/)
      expect { load(scratch / "page.gguf") }.to raise_error(RuntimeError, /\AFailed to load.*GGUF/)
      expect { load(gguf, tokenizer: "org/absent") }.to raise_error(RuntimeError, /\AFailed to find tokenizer/)
      expect { load(gguf, thread: 2) }.to raise_error(RuntimeError, /\AFailed to load.*"thread"/)
    end
  end

  it "passes load options to the engine" do
    llm = load(script.folder, context: 64, threads: 1, quantize: :q8, memory: "100MB")
    expect([llm.context_length, llm.chat(user("Hi"))]).to eq([64, "Hello there"])
  end

  it "F2 goes by a model's files, not its name" do
    llm = load(script.folder("gemma-qwen-72b-gguf", shards: 3))
    expect([llm.options["model_type"], llm.model_eos_tokens, llm.generate("Hi")])
      .to eq(["Llama", ["<|im_end|>"], "Hello there"])
  end

  it "F3 prefers the given tokenizer, then a registered one, then the file's own" do
    id = "org/gemma-3-12b-GGUF"
    with_hub(id => [gguf], "org/registered" => folder.children) do
      expect(load(id, gguf_file: file).options).not_to include("tokenizer_source")
      described_class.register_tokenizer(/gemma-3/, "org/registered")
      expect(load(id, gguf_file: file).model_id).to end_with("@@org/registered")
      expect(load(id, gguf_file: file, tokenizer: folder / "tokenizer.json").model_id).to end_with("/tokenizer.json")
    end
  end

  it "F3 guesses a tokenizer only for a file that has none" do
    bare = scratch / "bare.gguf"
    bare.binwrite(gguf.binread.sub("tokenizer.ggml.tokens", "tokenizer.ggml.absent"))
    with_hub("org/tiny-GGUF" => [bare], "org/tiny" => folder.children) do
      expect(load("org/tiny-GGUF", gguf_file: "bare.gguf").model_id).to eq("org/tiny-GGUF@bare.gguf@@org/tiny")
      expect { load(bare) }.to raise_error(RuntimeError, /\AFailed to find tokenizer/)
    end
  end

  it "F17 reports the tokenizer of a safetensors model" do
    options = load(folder, tokenizer: folder / "tokenizer.json").options
    expect(options.except("model_id"))
      .to eq("device" => "cpu", "model_type" => "Llama", "tokenizer_source" => "#{folder}/tokenizer.json")
  end

  it "guesses tokenizers from ids" do
    { "TheBloke/Llama-2-7B-Chat-GGUF" => "meta-llama/Llama-2-7b-chat-hf", "Qwen/Qwen3-14B-GGUF" => "Qwen/Qwen3-14B",
      "x/MISTRAL-7b-instruct-v0.1-q4" => "mistralai/Mistral-7B-Instruct-v0.1", "x/gemma-2-9b" => "google/gemma-2-9b",
      "x/qwen2.5-7b" => "Qwen/Qwen2.5-0.5B", "x/Phi-3-medium" => "microsoft/Phi-3-medium-4k-instruct",
      "x/other-GGUF" => "x/other", "x/other-Q4_K_M" => "x/other" }.each do |id, tokenizer|
      expect(described_class.guess_tokenizer(id)).to eq(tokenizer)
    end
  end

  it "registers exact ids, and patterns ahead of the others" do
    described_class.register_tokenizer("x/phi", "exact")
    described_class.register_tokenizer(/phi/, "pattern")
    expect(%w[x/phi y/phi].map { |id| described_class.guess_tokenizer(id) }).to eq(%w[exact pattern])
    expect { described_class.register_tokenizer(:phi, "x") }.to raise_error(ArgumentError)
  end
end
