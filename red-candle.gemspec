# frozen_string_literal: true

# Lets gems that depend on red-candle, such as RubyLLM's plugin, run on Rushlight. It is for a Gemfile's `git:`,
# and must never be published: the name belongs to another project.
Gem::Specification.new do |gem|
  gem.name = "red-candle"
  gem.version = "1.8.1"
  gem.summary = "Stands in for red-candle, by depending on rushlight"
  gem.authors = ["The Rushlight authors"]
  gem.license = "MIT"
  gem.metadata = { "allowed_push_host" => "none", "rubygems_mfa_required" => "true" }
  gem.required_ruby_version = ">= 3.1"

  gem.add_dependency "rushlight"
end
