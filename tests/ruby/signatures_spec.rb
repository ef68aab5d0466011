# frozen_string_literal: true

require "rbs"

RSpec.describe "The RBS signatures" do
  let(:environment) do
    loader = RBS::EnvironmentLoader.new
    %w[logger monitor pathname set].each { |library| loader.add(library:, version: nil) }
    loader.add(path: Helpers::ROOT / "bindings/ruby/sig")
    RBS::Environment.from_loader(loader).resolve_type_names
  end

  def modules(within = Candle)
    inner = within.constants(false).map { |name| within.const_get(name) }.grep(Module)
    [within, *inner.flat_map { |it| modules(it) }]
  end

  # Those written in the gem. Names that begin with _ are not public.
  def own_methods(owner)
    owner.public_instance_methods.grep_v(/\A_/).select do |name|
      owner.instance_method(name).source_location&.first&.include?("bindings/ruby/lib")
    end
  end

  def expect_agreement(owner, definition)
    declared = definition.methods.select { |_, method| method.defined_in.to_s.start_with?("::Candle") }.keys
    expect(undeclared: own_methods(owner) - definition.methods.keys, owner:).to eq(undeclared: [], owner:)
    expect(declared - %i[initialize new] - owner.public_instance_methods).to eq([])
  end

  it "declare every public method, and no others" do
    builder = RBS::DefinitionBuilder.new(env: environment)
    modules.each do |type|
      expect_agreement(type, builder.build_instance(TypeName("::#{type}")))
      expect_agreement(type.singleton_class, builder.build_singleton(TypeName("::#{type}")))
    end
  end
end
