#include "runtime/core/device.h"

namespace runtime {

Accelerators FindAccelerators() { return {{}, "this build is for the CPU alone"}; }

}  // namespace runtime
