#include "runtime/core/device.h"
#include "runtime/cuda/launch.h"
#include "runtime/kernels/dispatch.h"

namespace runtime {
namespace {

void Check(cudaError_t error) {
  if (error == cudaSuccess) return;
  throw Error(error == cudaErrorMemoryAllocation ? TF_RESOURCE_EXHAUSTED : TF_INTERNAL,
              std::string("CUDA: ") + cudaGetErrorString(error));
}

Tensor Allocate(TF_DataType dtype, const Shape& shape) {
  void* memory = nullptr;
  if (const size_t bytes = ByteSize(dtype, shape)) Check(cudaMalloc(&memory, bytes));
  return {dtype, shape, std::shared_ptr<void>(memory, cudaFree)};
}

Tensor Copy(const Tensor& from, const Tensor& to, cudaMemcpyKind direction) {
  if (from.byte_size() > 0) {
    Check(cudaMemcpy(to.data<void>(), from.data<void>(), from.byte_size(), direction));
  }
  return to;
}

class CudaDevice : public Device {
 public:
  explicit CudaDevice(int index) : Device("GPU", index), index_(index) {}

  Tensor FromHost(const Tensor& tensor) const override {
    Check(cudaSetDevice(index_));
    return Copy(tensor, Allocate(tensor.dtype(), tensor.shape()), cudaMemcpyHostToDevice);
  }

  Tensor ToHost(const Tensor& tensor) const override {
    Check(cudaSetDevice(index_));
    return Copy(tensor, Tensor(tensor.dtype(), tensor.shape()), cudaMemcpyDeviceToHost);
  }

  Tensor Compute(const Operation& op, const std::vector<Tensor>& inputs,
                 const Shape& output) const override {
    Check(cudaSetDevice(index_));
    return kernels::Compute(op, inputs, output, Allocate, [](const auto& kernel, int64_t count) {
      Check(cuda::Launch(kernel, count));
    });
  }

 private:
  int index_;
};

std::string WhyNoGpu(cudaError_t error) {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  // With no driver at all, CUDA's own words are that it is too old.
  if (driver == 0) return "no NVIDIA driver is installed";
  return std::string("CUDA found no GPU: ") + cudaGetErrorString(error);
}

}  // namespace

Accelerators FindAccelerators() {
  int count = 0;
  if (const cudaError_t error = cudaGetDeviceCount(&count)) return {{}, WhyNoGpu(error)};
  Accelerators found;
  for (int index = 0; index < count; ++index) found.devices.push_back(new CudaDevice(index));
  return found;
}

}  // namespace runtime
