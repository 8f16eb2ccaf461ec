// Without libtpu, in a build of any platform.
#include "runtime/c/extensions/tpu.h"
#include "runtime/testing/eager.h"

int main() {
  using namespace runtime;
  CHECK(!TF_TpuIsCompilationEnabled());
  CHECK_THROWS(Checked(TF_TpuShapeLayout, "v5e:2x2", TF_FLOAT, nullptr, 0, nullptr, nullptr),
               TF_FAILED_PRECONDITION);
  const cc::Context context;
  CHECK_THROWS(cc::Neg({context, "TPU:0"}, cc::Floats({}, {1})), TF_INVALID_ARGUMENT);
}
