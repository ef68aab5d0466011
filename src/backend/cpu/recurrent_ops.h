#pragma once

#include "backend/cpu/kernels.h"

// The ops that advance a sequence's state. Tokens must go in order, so their tasks are cut across columns.
namespace rushlight::cpu {

size_t recurrent_state_bytes(const Recurrence& recurrence);

void run_convolution(const Kernels& kernels, int threads, Rows channels, const Convolution& convolution,
                     const Batch& batch);

void run_recurrence(const Kernels& kernels, int threads, Rows out, const Heads& heads, Rows steps,
                    Rows strengths, const Recurrence& recurrence, const Batch& batch);

}  // namespace rushlight::cpu
