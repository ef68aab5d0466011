# frozen_string_literal: true

# The examples named F1 to F36 are the faults of red-candle that docs/ruby.md lists.

require "candle"
Dir.glob(File.join(__dir__, "support", "*.rb")).each { |file| require file }

RSpec.configure do |config|
  config.include Helpers
  config.disable_monkey_patching!
  config.fail_if_no_examples = true
  config.order = :random
  config.before { Candle.configure_logging { |logging| logging.output = log } }
  config.after(:suite) { FileUtils.rm_rf(Helpers::SCRATCH) }
end
