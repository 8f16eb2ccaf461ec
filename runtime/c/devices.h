// This process's physical devices. They are looked for on first use.
#pragma once

#include "runtime/core/device.h"

namespace runtime {

// The CPU comes first.
const std::vector<const Device*>& PhysicalDevices();

// The first that matches, where accelerators come before the CPU. Throws if none does.
const Device& PlaceOn(const std::string& name);

}  // namespace runtime
