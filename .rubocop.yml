AllCops:
  TargetRubyVersion: 3.1
  NewCops: enable
  SuggestExtensions: false
  Exclude: ["{.cache,.venv,build,build-*,dist}/**/*"]

Layout/LineLength:
  Max: 120
  AutoCorrect: false

Style/StringLiterals:
  EnforcedStyle: double_quotes

Metrics/AbcSize:
  Max: 30
Metrics/BlockLength:
  Exclude: [tests/ruby/**/*]
Metrics/CyclomaticComplexity:
  Max: 10
Metrics/MethodLength:
  Max: 15
Metrics/PerceivedComplexity:
  Max: 10
Metrics/ParameterLists:
  CountKeywordArgs: false

# red-candle's interface fixes these names and parameters.
Lint/UnusedMethodArgument:
  AllowUnusedKeywordArguments: true
Naming/AccessorMethodName:
  Enabled: false
Naming/FileName:
  Exclude: [red-candle.gemspec, bindings/ruby/lib/red-candle.rb]
Naming/PredicateName:
  Enabled: false
