// Compiled once for each instruction set, which RUSHLIGHT_LEVEL names and RUSHLIGHT_TABLE exports.

#include "backend/cpu/kernels/attention.h"
#include "backend/cpu/kernels/probes.h"
#include "backend/cpu/kernels/product.h"
#include "backend/cpu/kernels/recurrence.h"

namespace rushlight::cpu {
namespace {

template <class Type>
constexpr ProductKernels kProduct = {.token_bytes = kChunkBlocks * sizeof(typename Type::Scheme::Input),
                                     .quantize = quantize<typename Type::Scheme>,
                                     .multiply = multiply<Type>};

template <class... Types>
ProductKernels product_among(WeightType type) {
  ProductKernels found = kProduct<Wide>;
  ((found = type == Types::kType ? kProduct<Types> : found), ...);
  return found;
}

}  // namespace

extern const Kernels RUSHLIGHT_TABLE = {
    .name = RUSHLIGHT_LEVEL,
    .product =
        product_among<Q8_0, Q4_0, Q4_1, Q5_0, Q5_1, Q2_K, Q3_K, Q4_K, Q5_K, Q6_K, IQ4_NL, IQ4_XS, MXFP4>,
    .finish = finish,
    .norm = normalize,
    .gate = gate,
    .store = store_heads,
    .attend = attend,
    .merge_segments = merge_segments,
    .convolve = convolve,
    .recur = recur,
    .probe_products = probe_products,
    .probe_memory = probe_memory,
};

}  // namespace rushlight::cpu
