# frozen_string_literal: true

require "fileutils"
require "open3"
require "pathname"
require "stringio"
require "timeout"
require "tmpdir"

# What every example may use.
module Helpers
  ROOT = Pathname(__dir__).join("../../..")
  SCRATCH = Dir.mktmpdir("rushlight-rspec")
  MODELS = { chat: [Candle::LLM, "HuggingFaceTB/SmolLM2-135M-Instruct"],
             embedder: [Candle::EmbeddingModel, "sentence-transformers/all-MiniLM-L6-v2"],
             reranker: [Candle::Reranker, "cross-encoder/ms-marco-MiniLM-L12-v2"],
             tagger: [Candle::NER, "dslim/bert-base-NER"] }.freeze
  # Only a failing example waits this long.
  PATIENCE = 120

  def self.loaded
    @loaded ||= Hash.new { |models, name| models[name] = MODELS[name][0].from_pretrained(MODELS[name][1]) }
  end

  def self.references
    @references ||= Hash.new do |known, name|
      script = name == :vision ? "ruby_vision_references" : "ruby_references"
      output, status = Open3.capture2({ "PYTHONPATH" => "build/python" }, ".venv/bin/python",
                                      "tests/python/#{script}.py", name.to_s, chdir: ROOT)
      known[name] = status.success? ? JSON.parse(output, symbolize_names: true) : raise("no reference for #{name}")
    end
  end

  def real(name) = Helpers.loaded[name]
  # What transformers and its kin say, from the function of this name in ruby_references.py.
  def reference(name) = Helpers.references[name]

  def log = @log ||= StringIO.new
  def scratch = @scratch ||= Pathname(Dir.mktmpdir(nil, SCRATCH))
  def user(content) = [{ role: "user", content: }]
  def greedy(**settings) = Candle::GenerationConfig.deterministic(repetition_penalty: 1, **settings)
  def be_near(expected, tolerance) = match(expected.map { |number| be_within(tolerance).of(number) })

  def scripted(*pieces, **options) = Candle::LLM.from_pretrained(ScriptedModel.new(*pieces, **options).folder)

  def with_environment(variables)
    before = ENV.to_h
    ENV.update(variables)
    yield
  ensure
    ENV.replace(before)
  end

  # Runs the block offline, with a cache that holds only these repositories, each given as its files.
  def with_hub(repositories = {}, &)
    commit = "a" * 40
    repositories.each do |id, files|
      folder = scratch.join("hub", "models--#{id.sub('/', '--')}")
      FileUtils.mkdir_p([folder / "refs", folder / "snapshots" / commit])
      folder.join("refs/main").write(commit)
      FileUtils.cp(files, folder / "snapshots" / commit)
    end
    with_environment({ "HF_HOME" => scratch.to_s, "HF_HUB_CACHE" => nil, "HF_HUB_OFFLINE" => "1" }, &)
  end

  # A model's folder again, with other contents for some of its JSON files.
  def altered(folder, changes)
    copy = Pathname(Dir.mktmpdir(nil, SCRATCH))
    Pathname(folder).each_child { |file| copy.join(file.basename).make_symlink(file) }
    changes.each do |name, settings|
      before = copy.join(name).exist? ? JSON.parse(copy.join(name).binread) : {}
      FileUtils.rm_f(copy / name)
      copy.join(name).write(JSON.generate(before.merge(settings)))
    end
    copy
  end

  # What a new Ruby prints.
  def ruby(script, *arguments, environment: {})
    output, errors, status = Open3.capture3(environment, RbConfig.ruby, "-w", "-I#{ROOT}/build/ruby",
                                            "-I#{ROOT}/bindings/ruby/lib", "-e", script, *arguments.map(&:to_s))
    expect(status).to be_success, errors
    expect(errors).not_to include("warning:")
    output
  end

  def eventually = Timeout.timeout(PATIENCE) { sleep(0.01) until yield }

  # The block's value, as a forked child works it out.
  def in_child
    IO.popen("-", "rb") do |pipe|
      next Timeout.timeout(PATIENCE) { JSON.parse(pipe.read) } if pipe

      $stdout.syswrite(JSON.generate(yield))
    ensure
      exit! unless pipe
    end
  end
end
