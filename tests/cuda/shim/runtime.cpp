#include "shim/runtime.h"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include "base/arithmetic.h"

namespace shim {

struct Stream {
  Work waiting;
  Work* capturing = nullptr;
};

Counts counts;

namespace {

constexpr size_t kAddresses = size_t{1} << 32;
constexpr size_t kAlignment = 256;

// Held while a context is current, so one thread at a time is in the shim.
std::recursive_mutex mutex;
thread_local int contexts_pushed = 0;
pid_t starter = 0;
std::byte* device_memory = nullptr;
auto& allocations = *new std::map<std::byte*, size_t>;

size_t capacity() {
  const char* text = std::getenv("SHIM_MEMORY");
  return text ? std::strtoull(text, nullptr, 10) : 1'000'000'000;
}

std::byte* unused_memory() {
  if (allocations.empty()) return device_memory;
  const auto& [start, bytes] = *allocations.rbegin();
  return start + rushlight::round_up(bytes, kAlignment) + kAlignment;
}

bool on_device(const void* address) {
  return address >= device_memory && address < device_memory + kAddresses;
}

void require_context() { require(contexts_pushed > 0, "a call needs a current context"); }

cudaError_t enqueue(cudaStream_t stream, std::function<void()> work) {
  require_context();
  (stream->capturing ? *stream->capturing : stream->waiting).push_back(std::move(work));
  return cudaSuccess;
}

bool points_to_host(std::uintptr_t word) {
  auto* page = std::bit_cast<std::byte*>(word & -static_cast<std::uintptr_t>(getpagesize()));
  return word % 4 == 0 && word >> 46 != 0 && word >> 48 == 0 && !on_device(page) &&
         msync(page, 1, MS_ASYNC) == 0;
}

float from_bf16(const void* values, size_t index) {
  return std::bit_cast<float>(std::uint32_t{static_cast<const std::uint16_t*>(values)[index]} << 16);
}

}  // namespace

cudaError_t launch(std::function<void()> kernel, std::span<const std::byte> arguments, dim3 grid, dim3 block,
                   size_t shared_bytes, cudaStream_t stream) {
  if (grid.x == 0 || grid.y - 1 >= 65535 || grid.z - 1 >= 65535 || block.x - 1 >= 1024 ||
      shared_bytes > 48 * 1024) {
    return cudaErrorInvalidConfiguration;
  }
  require(block.x % 32 == 0 && block.y == 1 && block.z == 1, "blocks here are rows of whole warps");
  for (std::uintptr_t word = 0; !arguments.empty(); arguments = arguments.subspan(sizeof word)) {
    std::memcpy(&word, arguments.data(), sizeof word);
    require(!points_to_host(word), "a kernel cannot read the host's memory");
  }
  ++counts.kernels;
  return enqueue(stream, [=, kernel = std::move(kernel)] { run_grid(grid, block, shared_bytes, kernel); });
}

}  // namespace shim

using namespace shim;

CUresult cuInit(unsigned) {
  const std::lock_guard lock(mutex);
  if (starter != 0) return CUDA_SUCCESS;
  starter = getpid();
  device_memory = static_cast<std::byte*>(
      mmap(nullptr, kAddresses, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult, const char** text) { return *text = "no error", CUDA_SUCCESS; }
CUresult cuDeviceGetCount(int* count) { return *count = 2, CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice* device, int index) { return *device = index, CUDA_SUCCESS; }
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute, CUdevice) { return *value = 3, CUDA_SUCCESS; }

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  std::snprintf(name, size, "Shim GPU %d", device);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
  ++counts.contexts;
  *context = &counts;
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext) {
  require(starter == getpid(), "only the process that started CUDA may call it");
  mutex.lock();
  ++contexts_pushed;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext*) {
  --contexts_pushed;
  mutex.unlock();
  return CUDA_SUCCESS;
}

const char* cudaGetErrorString(cudaError_t status) {
  return status == cudaErrorMemoryAllocation ? "out of memory" : "invalid configuration argument";
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *total = capacity();
  *free = *total - std::min(*total, counts.bytes);
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  require_context();
  std::byte* start = unused_memory();
  if (counts.bytes + bytes > capacity()) return cudaErrorMemoryAllocation;
  allocations[start] = bytes;
  counts.bytes += bytes;
  ASAN_POISON_MEMORY_REGION(start, unused_memory() - start);
  ASAN_UNPOISON_MEMORY_REGION(start, bytes);
  *memory = start;
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  require_context();
  const auto freed = allocations.extract(static_cast<std::byte*>(memory));
  require(!freed.empty(), "only an allocation can be freed");
  counts.bytes -= freed.mapped();
  ASAN_POISON_MEMORY_REGION(memory, freed.mapped());
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void** memory, size_t bytes) { return *memory = std::malloc(bytes), cudaSuccess; }
cudaError_t cudaFreeHost(void* memory) { return std::free(memory), cudaSuccess; }

cudaError_t cudaMemsetAsync(void* out, int value, size_t bytes, cudaStream_t stream) {
  return enqueue(stream, [=] { std::memset(out, value, bytes); });
}

cudaError_t cudaMemcpyAsync(void* out, const void* in, size_t bytes, int, cudaStream_t stream) {
  return enqueue(stream, [=] { std::memcpy(out, in, bytes); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  return *stream = new Stream, cudaSuccess;
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return delete stream, cudaSuccess; }

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  require_context();
  require(!stream->capturing, "a stream cannot be waited for while it is captured");
  const size_t bytes = unused_memory() - device_memory;
  mprotect(device_memory, bytes, PROT_READ | PROT_WRITE);
  for (const auto& work : std::exchange(stream->waiting, {})) work();
  mprotect(device_memory, bytes, PROT_NONE);
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, int) {
  ++counts.captures;
  stream->capturing = new Work;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return *graph = std::exchange(stream->capturing, nullptr), cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long) {
  return *executable = new Work(*graph), cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  ++counts.replays;
  for (const auto& work : *executable) enqueue(stream, work);
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return delete graph, cudaSuccess; }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) { return delete executable, cudaSuccess; }

const char* cublasLtGetStatusString(cublasStatus_t) { return "an unsupported value or parameter"; }
cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return *handle = &counts, CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t) { return CUBLAS_STATUS_SUCCESS; }

cublasStatus_t cublasLtMatrixLayoutInit(cublasLtMatrixLayout_t layout, int type, std::uint64_t rows,
                                        std::uint64_t columns, std::int64_t stride) {
  *layout = {type, rows, columns, stride};
  return std::cmp_less(stride, rows) ? CUBLAS_STATUS_INVALID_VALUE : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescInit(cublasLtMatmulDesc_t operation, int, int) {
  return *operation = {CUBLAS_OP_N}, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation, int, const void* value,
                                              size_t bytes) {
  if (bytes != sizeof operation->transform_a) return CUBLAS_STATUS_INVALID_VALUE;
  std::memcpy(&operation->transform_a, value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

// Only D = alpha * transposed A * B, from BF16 to floats. With no algorithm given, cuBLASLt takes each
// matrix to be aligned to 256 bytes.
cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t operation, const void* alpha,
                              const void* a, cublasLtMatrixLayout_t a_layout, const void* b,
                              cublasLtMatrixLayout_t b_layout, const void* beta, const void*,
                              cublasLtMatrixLayout_t, void* d, cublasLtMatrixLayout_t d_layout, const void*,
                              void*, size_t, cudaStream_t stream) {
  const auto left = *a_layout, right = *b_layout, out = *d_layout;
  if (operation->transform_a != CUBLAS_OP_T || *static_cast<const float*>(beta) != 0 ||
      left.type != CUDA_R_16BF || right.type != CUDA_R_16BF || out.type != CUDA_R_32F ||
      left.rows != right.rows || left.columns != out.rows || right.columns != out.columns) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  for (const void* matrix : {a, b, static_cast<const void*>(d)}) {
    require(on_device(matrix) && std::bit_cast<std::uintptr_t>(matrix) % kAlignment == 0,
            "a matrix must be on the device, and aligned");
  }
  ++counts.dense_products;
  enqueue(stream, [=, scale = *static_cast<const float*>(alpha)] {
    for (size_t column = 0; column < out.columns; ++column) {
      for (size_t row = 0; row < out.rows; ++row) {
        float sum = 0;
        for (size_t at = 0; at < left.rows; ++at) {
          sum += from_bf16(a, row * left.stride + at) * from_bf16(b, column * right.stride + at);
        }
        static_cast<float*>(d)[column * out.stride + row] = scale * sum;
      }
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}
