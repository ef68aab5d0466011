# frozen_string_literal: true

module Candle
  class Tensor
    # The same elements in another shape or order.
    module Views
      def reshape(shape)
        return copy.reshape(shape) unless is_contiguous

        target = Layout.dense(shape, layout.offset)
        raise Error, "cannot reshape #{self.shape} to #{shape}" unless target.count == elem_count

        view(target)
      end

      def broadcast_as(shape) = view(layout.broadcast(shape))
      def broadcast_left(shape) = broadcast_as(Layout.dense(shape).shape + self.shape)

      def squeeze(dim)
        axis = layout.axis(dim)
        shape[axis] == 1 ? view(layout.permute(other_axes(axis))) : self
      end

      def unsqueeze(dim) = reshape(shape.insert(layout.axis(dim, rank + 1), 1))

      def transpose(first, second)
        swap = { layout.axis(first) => layout.axis(second), layout.axis(second) => layout.axis(first) }
        view(layout.permute(Array.new(rank) { |axis| swap.fetch(axis, axis) }))
      end

      def t = transpose(-2, -1)

      def flatten_all = reshape([elem_count])
      def flatten_from(dim) = rank.zero? ? flatten_all : merge_axes(layout.axis(dim)..)
      def flatten_to(dim) = rank.zero? ? flatten_all : merge_axes(0..layout.axis(dim))

      def narrow(dim, start, length) = view(layout.narrow(layout.axis(dim), start, length))
      def get(index) = rank.zero? ? self : narrow(0, index, 1).squeeze(0)
      alias [] get

      # `indexes` is a tensor of integers, or an Array.
      def index_select(indexes, dim)
        indexes = indexes.is_a?(Tensor) && indexes.rank == 1 ? indexes.elements : indexes
        raise Error, "indexes must be integers, of rank 1" unless indexes.is_a?(Array) && indexes.all?(Integer)

        front = transpose(0, dim)
        picked = indexes.flat_map { |index| front.get(index).elements }
        build(picked, [indexes.size, *front.shape.drop(1)]).transpose(0, dim).contiguous
      end

      private

      def other_axes(axis) = (0...rank).to_a - [axis]

      def merge_axes(range)
        merged = shape
        merged[range] = merged[range].reduce(1, :*)
        reshape(merged)
      end
    end
  end
end
