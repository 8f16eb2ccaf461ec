#include "runtime/c/devices.h"

#include "runtime/c/internal.h"
#include "runtime/core/device_name.h"
#include "runtime/cpu/cpu_device.h"

namespace runtime {
namespace {

const Accelerators& Found() {
  static const auto* const found = new Accelerators(FindAccelerators());
  return *found;
}

const Device& DeviceAt(const TF_DeviceList* list, int index) {
  return *ItemAt(Required(list, "list").devices, index, "device");
}

}  // namespace

const std::vector<const Device*>& PhysicalDevices() {
  static const auto* const all = [] {
    auto* devices = new std::vector(Found().devices);
    devices->insert(devices->begin(), &HostCpu());
    return devices;
  }();
  return *all;
}

const Device& PlaceOn(const std::string& name) {
  const DeviceName asked(name);
  for (const Device* device : Found().devices) {
    if (asked.Matches(DeviceName(device->name()))) return *device;
  }
  if (asked.Matches(DeviceName(HostCpu().name()))) return HostCpu();
  const std::string why =
      Found().devices.empty() ? Found().why_none : "the last is " + Found().devices.back()->name();
  throw InvalidArgument("there is no device " + name + ": " + why);
}

}  // namespace runtime

using namespace runtime;

void TF_DeleteDeviceList(TF_DeviceList* list) { delete list; }

int TF_DeviceListCount(const TF_DeviceList* list) { return list ? list->devices.size() : 0; }

const char* TF_DeviceListName(const TF_DeviceList* list, int index, TF_Status* status) {
  return Guarded(status, nullptr, [&] { return DeviceAt(list, index).name().c_str(); });
}

const char* TF_DeviceListType(const TF_DeviceList* list, int index, TF_Status* status) {
  return Guarded(status, nullptr, [&] { return DeviceAt(list, index).type().c_str(); });
}
