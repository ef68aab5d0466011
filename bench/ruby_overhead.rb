# frozen_string_literal: true

# Times the gem beside the C++ API, on the same models and inputs. The two take turns, and each figure is the
# median of its rounds. Ruby's times include making its Strings and Floats.
#
#   ruby -I build/ruby -I bindings/ruby/lib bench/ruby_overhead.rb [--rounds 15] [--tokens 64] [--texts 64]

require "benchmark"
require "candle"
require "optparse"

MODELS = %w[HuggingFaceTB/SmolLM2-135M-Instruct sentence-transformers/all-MiniLM-L6-v2
            cross-encoder/ms-marco-MiniLM-L12-v2].freeze
WORDS_IN_A_TEXT = 40

options = { rounds: 15, tokens: 64, texts: 64 }
OptionParser.new { |parser| options.each_key { |name| parser.on("--#{name} N", Integer) } }.parse!(into: options)

words = File.read("#{__dir__}/../LICENSE").split
texts = Array.new(options[:texts]) { |index| words.rotate(7 * index).first(WORDS_IN_A_TEXT).join(" ") }
llm = Candle::LLM.from_pretrained(MODELS[0], prefix_cache: false, draft: false)
embedder = Candle::EmbeddingModel.from_pretrained(MODELS[1])
reranker = Candle::Reranker.from_pretrained(MODELS[2])
config = Candle::GenerationConfig.deterministic(max_length: options[:tokens], ignore_eos: true)

# Each gives the checksum that api_timer.cpp does.
tasks = {
  generate: -> { llm.generate(texts[0], config:).bytes.sum },
  generate_stream: -> { llm.generate_stream(texts[0], config:).to_a.join.bytes.sum },
  embedding: -> { texts.sum { |text| embedder.embedding(text).values.sum } },
  embed_batch: -> { embedder.embed_batch(texts).values.sum },
  rerank: -> { reranker.rerank(texts[0], texts, apply_sigmoid: false).sum { |entry| entry[:score] } }
}

def median(values) = values.sort[values.size / 2]

puts "| Call | C++, ms | Ruby, ms | Overhead | Same result |", "| --- | --- | --- | --- | --- |"
IO.popen(["#{__dir__}/../build/tests/api_timer", *MODELS, options[:tokens].to_s, *texts], "r+") do |timer|
  tasks.each do |name, task|
    rounds = Array.new(1 + options[:rounds]) do
      timer.puts(name)
      theirs, expected = timer.readline.split.map(&:to_f)
      checksum = nil
      ours = Benchmark.realtime { checksum = task.call }
      [theirs, ours, (ours / theirs) - 1, (checksum - expected).abs < 1e-6]
    end
    theirs, ours, overheads, same = rounds.drop(1).transpose
    puts format("| `%<name>s` | %<theirs>.1f | %<ours>.1f | %<overhead>+.1f%% | %<same>s |",
                name:, theirs: 1000 * median(theirs), ours: 1000 * median(ours),
                overhead: 100 * median(overheads), same: same.all? ? "yes" : "NO")
  end
end
