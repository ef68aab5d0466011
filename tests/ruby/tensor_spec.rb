# frozen_string_literal: true

RSpec.describe Candle::Tensor do
  let(:matrix) { described_class.new([1, 2, 3, 4, 5, 6]).reshape([2, 3]) }

  it "computes what PyTorch does" do
    reference(:tensors).each do |example|
      tensor = ->(given) { given.is_a?(Hash) ? described_class.new(given[:values]).reshape(given[:shape]) : given }
      result = example[:calls].reduce(tensor.call(example[:start])) do |receiver, (name, *arguments)|
        receiver.public_send(name, *arguments.map(&tensor))
      end
      expect([example[:calls], result.shape, result.values])
        .to match([example[:calls], example[:result][:shape], be_near(example[:result][:values], 1e-4)])
    end
  end

  it "describes itself" do
    expect(matrix).to have_attributes(
      shape: [2, 3], stride: [3, 1], rank: 2, elem_count: 6, device: Candle::Device.cpu, is_contiguous: true,
      is_fortran_contiguous: false, inspect: "#<Candle::Tensor shape=2x3 dtype=F32 device=cpu elements=6>",
      to_s: "[[1., 2., 3.],\n [4., 5., 6.]]\nTensor[[2, 3], f32]"
    )
    expect(matrix.t).to have_attributes(stride: [1, 3], is_contiguous: false, is_fortran_contiguous: true)
    expect([matrix.t.contiguous.stride, matrix.copy, matrix.detach, matrix.to_device("cpu")])
      .to eq([[2, 1], *[matrix] * 3])
  end

  it "is filled" do
    expect([described_class.ones([1, 2]).nested_values, described_class.zeros([]).item]).to eq([[[1.0, 1.0]], 0.0])
    expect(described_class.rand([100]).values).to all be_between(0, 1)
    expect(described_class.randn([10_000]).then { |it| [it.mean_all.item, it.sqr.mean_all.item] })
      .to be_near([0, 1], 0.15)
  end

  it "yields rows, then Floats" do
    expect(matrix.map(&:to_a)).to eql([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])
    expect([matrix[-1][0].to_i, matrix.sum_all.to_f, described_class.new([7], :u8).values]).to eql([4, 21.0, [7.0]])
  end

  it "selects" do
    expect(matrix.index_select(described_class.new([2, 0], :u32), 1).nested_values).to eq([[3, 1], [6, 4]])
    expect(described_class.new([1, 0], :u8).where_cond(described_class.ones([2]), described_class.zeros([2])).values)
      .to eq([1, 0])
  end

  it "refuses what does not fit" do
    [-> { matrix + matrix.t }, -> { matrix.matmul(matrix) }, -> { matrix.reshape([4]) }, -> { matrix[2] },
     -> { matrix.item }, -> { matrix.sum(2) }, -> { matrix.to_dtype(:f64).values_f32 }].each do |call|
      expect(&call).to raise_error(RuntimeError)
    end
    expect { matrix.to_f }.to raise_error(ArgumentError)
  end

  it "F32 compares dtypes, enumerates, reduces any axis and divides any dtype" do
    expect(matrix.dtype).to eq(matrix.t.dtype).and(satisfy { |dtype| dtype != matrix.to_dtype(:f16).dtype })
    expect { described_class.new([1], :f128) }.to raise_error(ArgumentError, /f128/)
    expect([matrix.sum.values, matrix.mean(-1).values, matrix.each.next.values]).to eq([[5, 7, 9], [2, 5], [1, 2, 3]])
    expect(%i[f64 f16 bf16 i64 u32 u8].map { |dtype| (described_class.new([6], dtype) / 2).values }).to all eq([3])
  end
end
