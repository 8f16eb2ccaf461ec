#include <algorithm>

#include "runtime/cuda/launch.h"
#include "runtime/kernels/kernels.h"

namespace runtime::cuda {

constexpr int64_t kThreadsInBlock = 256;
constexpr int64_t kMaxBlocks = 4096;

// Static, since nvcc names an anonymous namespace differently in each build.
template <typename Kernel>
static __global__ void ForEach(const __grid_constant__ Kernel kernel, int64_t count) {
  const int64_t threads = gridDim.x * kThreadsInBlock;
  for (int64_t i = blockIdx.x * kThreadsInBlock + threadIdx.x; i < count; i += threads) kernel(i);
}

template <typename Kernel>
cudaError_t Launch(const Kernel& kernel, int64_t count) {
  const int64_t blocks = std::min((count - 1) / kThreadsInBlock + 1, kMaxBlocks);
  cudaGetLastError();  // or else an earlier failure to allocate would count as this launch's
  ForEach<<<blocks, kThreadsInBlock>>>(kernel, count);
  const cudaError_t launched = cudaGetLastError();
  return launched == cudaSuccess ? cudaDeviceSynchronize() : launched;
}

template cudaError_t Launch(const kernels::Elementwise<float>&, int64_t);
template cudaError_t Launch(const kernels::Elementwise<uint32_t>&, int64_t);
template cudaError_t Launch(const kernels::MatMul<float>&, int64_t);
template cudaError_t Launch(const kernels::MatMul<uint32_t>&, int64_t);
template cudaError_t Launch(const kernels::Sum<float>&, int64_t);
template cudaError_t Launch(const kernels::Sum<uint32_t>&, int64_t);

}  // namespace runtime::cuda
