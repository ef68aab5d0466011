// The module's only source file, which nvcc compiles as CUDA. It links nothing of the rest of the library.

#include "backend/cuda/driver.h"
#include "backend/cuda/module/attention.h"
#include "backend/cuda/module/experts.h"
#include "backend/cuda/module/products.h"
#include "backend/cuda/module/recurrence.h"
#include "base/on_exit.h"
#include "rushlight/error.h"

#define CHECKED(function, ...) check(#function, function(__VA_ARGS__))

namespace rushlight::cuda {
namespace {

template <class Arguments>
__global__ void __launch_bounds__(kMaxWarps* kLanes) kernel(const __grid_constant__ Arguments arguments) {
  run(arguments);
}

[[noreturn]] void fail_in(const char* call, const char* reason) {
  throw Error(std::string(call) + " failed: " + (reason ? reason : "an unknown error"));
}

void check(const char* call, cudaError_t status) {
  if (status != cudaSuccess) fail_in(call, cudaGetErrorString(status));
}

void check(const char* call, cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) fail_in(call, cublasLtGetStatusString(status));
}

void check(const char* call, CUresult status) {
  if (status == CUDA_SUCCESS) return;
  const char* reason = nullptr;
  cuGetErrorString(status, &reason);
  fail_in(call, reason);
}

// Makes a context current for a while. The thread may be the caller's, with a GPU of its own selected.
class Current {
 public:
  explicit Current(CUcontext context) { CHECKED(cuCtxPushCurrent, context); }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() {
    CUcontext ours = nullptr;
    cuCtxPopCurrent(&ours);
  }
};

class RuntimeDriver final : public Driver {
 public:
  // The context is the one that all users of the runtime share, and it lasts as long as the process.
  void open(int index) {
    CHECKED(cuInit, 0);
    int count = 0;
    CHECKED(cuDeviceGetCount, &count);
    if (index >= count) throw Error("the number of GPUs here is " + std::to_string(count));
    CHECKED(cuDeviceGet, &device_, index);
    CHECKED(cuDevicePrimaryCtxRetain, &context_, device_);
    const Current current(context_);
    CHECKED(cudaStreamCreateWithFlags, &stream_, cudaStreamNonBlocking);
    CHECKED(cublasLtCreate, &blas_);
  }

  // Nobody is left to hear of a failure here.
  ~RuntimeDriver() override {
    if (!stream_ || cuCtxPushCurrent(context_) != CUDA_SUCCESS) return;
    if (blas_) cublasLtDestroy(blas_);
    cudaStreamDestroy(stream_);
    cuCtxPopCurrent(&context_);
  }

  Properties properties() override {
    const Current current(context_);
    char name[256];
    CHECKED(cuDeviceGetName, name, sizeof name, device_);
    Properties result{name};
    CHECKED(cuDeviceGetAttribute, &result.multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device_);
    CHECKED(cudaMemGetInfo, &result.free_bytes, &result.total_bytes);
    return result;
  }

  std::byte* allocate(Side side, size_t bytes) override {
    const Current current(context_);
    void* memory = nullptr;
    const cudaError_t status =
        side == Side::kDevice ? cudaMalloc(&memory, bytes) : cudaMallocHost(&memory, bytes);
    if (status == cudaErrorMemoryAllocation) return nullptr;  // This error does not stick to the context.
    check(side == Side::kDevice ? "cudaMalloc" : "cudaMallocHost", status);
    if (side == Side::kDevice) CHECKED(cudaMemsetAsync, memory, 0, bytes, stream_);
    return static_cast<std::byte*>(memory);
  }

  void free(Side side, std::byte* memory) override {
    const Current current(context_);
    side == Side::kDevice ? CHECKED(cudaFree, memory) : CHECKED(cudaFreeHost, memory);
  }

  void copy(void* out, const void* in, size_t bytes) override {
    const Current current(context_);
    CHECKED(cudaMemcpyAsync, out, in, bytes, cudaMemcpyDefault, stream_);
  }

  void run(std::span<const Launch> launches) override {
    const Current current(context_);
    for (const Launch& launch : launches) {
      std::visit([&](const auto& arguments) { start(arguments, launch.shape); }, launch.kernel);
    }
  }

  void replay(Graph graph) override {
    const Current current(context_);
    CHECKED(cudaGraphLaunch, static_cast<cudaGraphExec_t>(graph), stream_);
  }

  void wait() override {
    const Current current(context_);
    CHECKED(cudaStreamSynchronize, stream_);
  }

  // In relaxed mode, a capture forbids no call to other threads, such as another model's.
  Graph capture(std::span<const Launch> launches) override {
    const Current current(context_);
    cudaGraph_t graph = nullptr;
    const OnExit discard([&] { graph ? cudaGraphDestroy(graph) : cudaSuccess; });
    CHECKED(cudaStreamBeginCapture, stream_, cudaStreamCaptureModeRelaxed);
    try {
      run(launches);
    } catch (...) {
      cudaStreamEndCapture(stream_, &graph);
      throw;
    }
    CHECKED(cudaStreamEndCapture, stream_, &graph);
    cudaGraphExec_t executable = nullptr;
    CHECKED(cudaGraphInstantiate, &executable, graph, 0);
    return executable;
  }

  void destroy(Graph graph) override {
    const Current current(context_);
    CHECKED(cudaGraphExecDestroy, static_cast<cudaGraphExec_t>(graph));
  }

 private:
  template <class Arguments>
  void start(Arguments arguments, Shape shape) {
    void* pointers[] = {&arguments};
    CHECKED(cudaLaunchKernel, kernel<Arguments>, dim3(shape.x, shape.y, shape.z), dim3(shape.threads),
            pointers, shape.shared_bytes, stream_);
  }

  // cuBLASLt counts by columns, so it sees each matrix transposed: out' = weights * in'.
  // It picks the algorithm. With no workspace, it shares nothing with other streams.
  void start(const DenseProduct& product, Shape) {
    const Rows out = product.out;
    const auto columns = static_cast<std::int64_t>(product.columns);
    cublasLtMatrixLayoutOpaque_t weights, in, result;
    CHECKED(cublasLtMatrixLayoutInit, &weights, CUDA_R_16BF, columns, out.width, columns);
    CHECKED(cublasLtMatrixLayoutInit, &in, CUDA_R_16BF, columns, out.count, columns);
    CHECKED(cublasLtMatrixLayoutInit, &result, CUDA_R_32F, out.width, out.count, out.stride);
    cublasLtMatmulDescOpaque_t operation;
    CHECKED(cublasLtMatmulDescInit, &operation, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    const std::int32_t transposed = CUBLAS_OP_T;
    CHECKED(cublasLtMatmulDescSetAttribute, &operation, CUBLASLT_MATMUL_DESC_TRANSA, &transposed,
            sizeof transposed);
    const float one = 1;
    const float zero = 0;
    CHECKED(cublasLtMatmul, blas_, &operation, &one, product.weights, &weights, product.in, &in, &zero,
            out.data, &result, out.data, &result, nullptr, nullptr, 0, stream_);
  }

  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
  cudaStream_t stream_ = nullptr;
  cublasLtHandle_t blas_ = nullptr;
};

}  // namespace

Driver* rushlight_open_cuda(int index) {
  auto driver = std::make_unique<RuntimeDriver>();
  driver->open(index);
  return driver.release();
}

}  // namespace rushlight::cuda
