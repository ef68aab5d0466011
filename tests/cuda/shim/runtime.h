#pragma once

#include <span>
#include <vector>

#include "shim/threads.h"

// The calls that the module makes of the driver, the runtime and cuBLASLt, for two GPUs that share
// SHIM_MEMORY bytes. It is as strict as CUDA may be: work runs only once it is waited for, the host
// cannot touch the device's memory, and a child of a process that has started CUDA cannot call at all.
namespace shim {

using Work = std::vector<std::function<void()>>;
struct Stream;

struct Counts {
  int contexts, kernels, dense_products, captures, replays;
  size_t bytes;  // Allocated on the device now.
};
extern Counts counts;

}  // namespace shim

enum CUresult { CUDA_SUCCESS };
enum CUdevice_attribute { CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT };
using CUdevice = int;
using CUcontext = void*;

CUresult cuInit(unsigned flags);
CUresult cuGetErrorString(CUresult status, const char** text);
CUresult cuDeviceGetCount(int* count);
CUresult cuDeviceGet(CUdevice* device, int index);
CUresult cuDeviceGetName(char* name, int size, CUdevice device);
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device);
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device);
CUresult cuCtxPushCurrent(CUcontext context);
CUresult cuCtxPopCurrent(CUcontext* context);

enum cudaError_t { cudaSuccess, cudaErrorMemoryAllocation, cudaErrorInvalidConfiguration };
enum { cudaStreamNonBlocking, cudaMemcpyDefault, cudaStreamCaptureModeRelaxed };
using cudaStream_t = shim::Stream*;
using cudaGraph_t = shim::Work*;
using cudaGraphExec_t = shim::Work*;

const char* cudaGetErrorString(cudaError_t status);
cudaError_t cudaMemGetInfo(size_t* free, size_t* total);
cudaError_t cudaMalloc(void** memory, size_t bytes);
cudaError_t cudaFree(void* memory);
cudaError_t cudaMallocHost(void** memory, size_t bytes);
cudaError_t cudaFreeHost(void* memory);
cudaError_t cudaMemsetAsync(void* out, int value, size_t bytes, cudaStream_t stream);
cudaError_t cudaMemcpyAsync(void* out, const void* in, size_t bytes, int kind, cudaStream_t stream);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, int mode);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph);
cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags);
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable);

namespace shim {
cudaError_t launch(std::function<void()> kernel, std::span<const std::byte> arguments, dim3 grid, dim3 block,
                   size_t shared_bytes, cudaStream_t stream);
}

template <class Arguments>
cudaError_t cudaLaunchKernel(void (*kernel)(Arguments), dim3 grid, dim3 block, void** pointers,
                             size_t shared_bytes, cudaStream_t stream) {
  const auto& arguments = *static_cast<Arguments*>(pointers[0]);
  return shim::launch([=] { kernel(arguments); }, std::as_bytes(std::span(&arguments, 1)), grid, block,
                      shared_bytes, stream);
}

enum cublasStatus_t { CUBLAS_STATUS_SUCCESS, CUBLAS_STATUS_INVALID_VALUE };
enum { CUDA_R_32F, CUDA_R_16BF, CUBLAS_COMPUTE_32F, CUBLASLT_MATMUL_DESC_TRANSA };
enum { CUBLAS_OP_N, CUBLAS_OP_T };
using cublasLtHandle_t = void*;
struct cublasLtMatrixLayoutOpaque_t {
  int type;
  std::uint64_t rows, columns;
  std::int64_t stride;  // From one column to the next.
};
struct cublasLtMatmulDescOpaque_t {
  std::int32_t transform_a;
};
using cublasLtMatrixLayout_t = cublasLtMatrixLayoutOpaque_t*;
using cublasLtMatmulDesc_t = cublasLtMatmulDescOpaque_t*;

const char* cublasLtGetStatusString(cublasStatus_t status);
cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle);
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle);
cublasStatus_t cublasLtMatrixLayoutInit(cublasLtMatrixLayout_t layout, int type, std::uint64_t rows,
                                        std::uint64_t columns, std::int64_t stride);
cublasStatus_t cublasLtMatmulDescInit(cublasLtMatmulDesc_t operation, int compute_type, int scale_type);
cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation, int attribute,
                                              const void* value, size_t bytes);
cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, const void* alpha,
                              const void* a, cublasLtMatrixLayout_t a_layout, const void* b,
                              cublasLtMatrixLayout_t b_layout, const void* beta, const void* c,
                              cublasLtMatrixLayout_t c_layout, void* d, cublasLtMatrixLayout_t d_layout,
                              const void* algorithm, void* workspace, size_t workspace_bytes,
                              cudaStream_t stream);
