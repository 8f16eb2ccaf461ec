// The part of PJRT's layouts extension that the runtime calls. pjrt_c_api.h leaves extensions out.
#pragma once

#include <pjrt_c_api.h>

namespace runtime::tpu {

struct LayoutsExtension {
  struct DestroyArgs {
    size_t struct_size;
    PJRT_Extension_Base* extension_start;
    void* layout;
  };

  struct SerializeArgs {
    size_t struct_size;
    PJRT_Extension_Base* extension_start;
    void* layout;
    const char* text;
    size_t text_size;
    void* owner;
    void (*delete_owner)(void*);
  };

  struct OfTopologyArgs {
    size_t struct_size;
    PJRT_Extension_Base* extension_start;
    PJRT_TopologyDescription* topology;
    PJRT_Buffer_Type type;
    const int64_t* dims;
    size_t num_dims;
    void* layout;
  };

  PJRT_Extension_Base base;
  PJRT_Error* (*destroy)(DestroyArgs*);
  PJRT_Error* (*serialize)(SerializeArgs*);
  void* of_client;
  void* of_buffer;
  PJRT_Error* (*of_topology)(OfTopologyArgs*);
};

}  // namespace runtime::tpu
