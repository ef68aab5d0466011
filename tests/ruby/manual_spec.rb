# frozen_string_literal: true

RSpec.describe "docs/ruby.md" do
  let(:page) { Helpers::ROOT.join("docs/ruby.md").read(encoding: "UTF-8") }

  it "has examples that run" do
    output = ruby(page.scan(/^```ruby\n(.*?)^```/m).join)
    expect(output).to start_with("The capital of France is Paris.")
      .and include('{"city"=>"Paris"', "\n384\n2\n", ':text=>"Rome is in Italy."', ':label=>"YEAR"')
  end
end
