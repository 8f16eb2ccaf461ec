// With no GPU in sight, the CUDA build loads and works on the CPU.
#include "runtime/testing/eager.h"

using namespace runtime::cc;

int main() {
  const Context context;
  CHECK((context.DeviceNames() == std::vector<std::string>{kCpu}));
  const Handle x = Floats({2}, {1, 2});
  CHECK(Neg({context, ""}, x).device() == kCpu);
  const std::string message = MessageOf([&] { Neg({context, "GPU:0"}, x); });
  CHECK(Contains(message, "NVIDIA driver") || Contains(message, "CUDA found no GPU"));
}
