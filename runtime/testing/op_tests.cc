// Usage: op_tests DEVICE [PREFIX...] runs the cases whose names start so, or all of them.
//        op_tests --list prints their names.
#include "runtime/testing/op_tests.h"

#include "runtime/testing/skip.h"

namespace runtime::cc {
namespace {

void RequireDevice(const std::string& device) {
  const std::string why_not = MessageOf([&] { Floats({}, {0}).To({Context(), device}); });
  if (why_not.empty()) return;
  const char* setting = std::getenv("TFCI_GPU_ENABLE");
  const bool is_required = device != "GPU:0" || (setting && std::string(setting) == "1");
  if (!is_required && Contains(why_not, "there is no device")) Skip(why_not);
  std::fprintf(stderr, "this test needs its device, but %s\n", why_not.c_str());
  std::exit(EXIT_FAILURE);
}

void Run(const Case& each, const std::string& device) {
  std::printf("%s on %s\n", each.name.c_str(), device.c_str());
  std::fflush(stdout);
  const std::string error = MessageOf([&] { each.run(device); });
  if (error.empty()) return;
  std::fprintf(stderr, "%s\n", error.c_str());
  std::exit(EXIT_FAILURE);
}

}  // namespace
}  // namespace runtime::cc

int main(int argc, char** argv) {
  using namespace runtime::cc;
  CHECK(argc >= 2);
  std::vector<Case> cases = KnownValueCases();
  for (const Case& each : AgainstCpuCases()) cases.push_back(each);
  if (std::string(argv[1]) == "--list") {
    for (const Case& each : cases) std::puts(each.name.c_str());
    return EXIT_SUCCESS;
  }
  RequireDevice(argv[1]);
  std::vector<std::string> prefixes(argv + 2, argv + argc);
  if (prefixes.empty()) prefixes = {""};
  for (const std::string& prefix : prefixes) {
    bool names_a_case = false;
    for (const Case& each : cases) {
      if (each.name.rfind(prefix, 0) != 0) continue;
      Run(each, argv[1]);
      names_a_case = true;
    }
    CHECK(names_a_case);
  }
}
