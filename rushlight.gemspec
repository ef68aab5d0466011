# frozen_string_literal: true

Gem::Specification.new do |gem|
  gem.name = "rushlight"
  gem.version = File.binread(File.join(__dir__, "CMakeLists.txt"))[/^project\(rushlight\s+VERSION ([\d.]+)/, 1]
  gem.summary = "Language models inside your own process, straight from GGUF or safetensors files"
  gem.description = "Chat, structured output, tools, embeddings, reranking and entities, with red-candle's interface."
  gem.authors = ["The Rushlight authors"]
  gem.license = "MIT"
  gem.metadata["rubygems_mfa_required"] = "true"
  gem.required_ruby_version = ">= 3.1"

  patterns = %w[LICENSE README.md docs/ruby.md CMakeLists.txt {cmake,include,src}/**/*
                bindings/ruby/{CMakeLists.txt,extconf.rb} bindings/ruby/{ext,lib,sig}/**/*.{cpp,h,rb,rbs,yaml}]
  gem.files = Dir.glob(patterns, base: __dir__).select { |path| File.file?(File.join(__dir__, path)) }
  gem.require_paths = ["bindings/ruby/lib"]
  gem.extensions = ["bindings/ruby/extconf.rb"]
end
