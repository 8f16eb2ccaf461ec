// XLA writes files for each program that it compiles, which shows when it does.
#include <filesystem>

#include "runtime/testing/eager.h"

int main() {
  using namespace runtime::cc;
  const std::string folder = std::getenv("TEST_TMPDIR") + std::string("/compiled");
  setenv("XLA_FLAGS", ("--xla_dump_to=" + folder).c_str(), true);
  const Context context;
  const auto files_after_negating = [&](const Handle& x, const char* device) {
    CHECK(Neg({context, device}, x).values<int>()[0] == -x.values<int>()[0]);
    return std::distance(std::filesystem::directory_iterator(folder), {});
  };
  const auto first = files_after_negating(Vector({1}), "XLA_CPU:0");
  CHECK(files_after_negating(Vector({2}), "XLA_CPU:0") == first);
  CHECK(files_after_negating(Vector({3}), "XLA_CPU:1") == first);
  CHECK(files_after_negating(Vector({4, 5}), "XLA_CPU:0") > first);
}
