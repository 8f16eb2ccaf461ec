// The runtime turns libtpu's metadata query off before it loads any plugin. This test loads none.
#include "runtime/c/extensions/tpu.h"
#include "runtime/testing/eager.h"

int main() {
  setenv("TPU_LIBRARY_PATH", "/no/such/libtpu.so", true);
  unsetenv("TPU_SKIP_MDS_QUERY");
  setenv("RUNTIME_TPU_HOST", "1", true);
  CHECK(!TF_TpuIsCompilationEnabled() && !std::getenv("TPU_SKIP_MDS_QUERY"));
  unsetenv("RUNTIME_TPU_HOST");
  CHECK(!TF_TpuIsCompilationEnabled() && std::getenv("TPU_SKIP_MDS_QUERY") == std::string("1"));
}
