/* Not in TensorFlow's C API: a custom device that runs each op once on each of some others.
 *
 * On it, the op TPUReplicatedInput packs one value for each component into one handle, and
 * TPUReplicatedOutput, with `num_replicas`, unpacks one. Any other input goes to every component,
 * and so does a copy to the device. A copy from it is an error. */
#pragma once

#include "../eager/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

void TFE_RegisterParallelDevice(TFE_Context* context, const char* device_name,
                                const char* const* components, int num_components,
                                TF_Status* status);

#ifdef __cplusplus
}
#endif
