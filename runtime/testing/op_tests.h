// The cases of op_tests.cc, which runs the same ones on every kind of device.
#pragma once

#include <functional>

#include "runtime/testing/eager.h"

namespace runtime::cc {

struct Case {
  std::string name;
  std::function<void(const std::string& device)> run;
};

std::vector<Case> KnownValueCases();
std::vector<Case> AgainstCpuCases();

}  // namespace runtime::cc
