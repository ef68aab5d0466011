# frozen_string_literal: true

require "bundler"

# A stand-in for RubyLLM's plugin, which depends on the gem red-candle and calls it in these ways.
RSpec.describe "A gem that depends on red-candle" do
  def write(files) = files.each { |name, text| scratch.join(name).tap { |path| path.dirname.mkpath }.write(text) }

  def run(*command, folder: scratch)
    environment = { "BUNDLE_PATH" => "#{scratch}/gems", "BUNDLE_USER_HOME" => "#{scratch}/home" }
    output, errors, status = Bundler.with_unbundled_env { Open3.capture3(environment, *command, chdir: folder) }
    expect(status).to be_success, output + errors
    output
  end

  # The gems' own files, but the extension is copied rather than compiled again.
  def make_repository
    write("rushlight/CMakeLists.txt" => <<~CMAKE)
      cmake_minimum_required(VERSION 3.25)
      project(rushlight VERSION #{Candle::VERSION} LANGUAGES NONE)
      add_custom_target(rushlight_ruby cp -R "#{Helpers::ROOT}/build/ruby" .)
    CMAKE
    FileUtils.cp(Helpers::ROOT.glob("*.gemspec"), scratch / "rushlight")
    FileUtils.cp_r(Helpers::ROOT / "bindings/ruby", scratch.join("rushlight/bindings").tap(&:mkdir))
    run("git init -q && git add . && git -c user.name=Test -c user.email=test@example.com commit -qm Test",
        folder: scratch / "rushlight")
  end

  it "runs on Rushlight after one line in the Gemfile" do
    make_repository
    write("Gemfile" => %(gem "red-candle", git: "file://#{scratch}/rushlight"\ngem "plugin", path: "plugin"\n),
          "plugin/plugin.gemspec" => <<~GEMSPEC, "plugin/lib/plugin.rb" => <<~'PLUGIN')
            Gem::Specification.new("plugin", "0.2.1") do |gem|
              gem.summary = gem.author = "Test"
              gem.add_dependency "red-candle", "~> 1.5"
            end
          GEMSPEC
            require "candle"

            def converse(id)
              model = Candle::LLM.from_pretrained(id, device: Candle::Device.best, gguf_file: nil, tokenizer: nil)
              config = Candle::GenerationConfig.balanced(temperature: 0.7, max_length: 512)
              parameters = { "type" => "object", "properties" => {}, "additionalProperties" => false, "strict" => true }
              tools = [Candle::Tool.new(name: "clock", description: "", parameters:) { nil }]
              history = [{ role: "user", content: "Time?" }]
              call = model.chat_with_tools(history, tools:, config:).tool_calls.first
              history << { role: "assistant", content: "\n<tool_call>\n#{JSON.generate(call.to_h)}\n</tool_call>" }
              history << { role: "tool", content: "12:00" }
              prompt = model.apply_chat_template(history)
              [call.name, model.chat_with_tools(history, tools:, config:).text_response, prompt.include?("12:00"),
               model.generate(prompt, config:) == model.generate_stream(prompt, config:) { nil },
               model.generate_structured(prompt, schema: { const: 7 }, temperature: 0.3, max_length: 1024,
                                                 warn_on_parse_error: true, reset_cache: true)]
            end
          PLUGIN
    model = ScriptedModel.new("<tool_call>", %(\n{"name": "clock", "arguments": {}}\n), "</tool_call>", answer: ["12"])
    run("bundle", "install")
    expect(run("bundle", "exec", "ruby", "-e", "Bundler.require; p converse(ARGV[0])", model.folder.to_s))
      .to eq(%(["clock", "12", true, true, 7]\n))
  end
end
