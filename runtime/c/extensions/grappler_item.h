/* Not in TensorFlow's C API, where only an optimizer's plugin is given a TF_GrapplerItem. */
#pragma once

#include "../experimental/grappler/grappler.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A copy of the graph as it is now. */
TF_GrapplerItem* TF_NewGrapplerItem(TF_Graph* graph, TF_Status* status);
void TF_DeleteGrapplerItem(TF_GrapplerItem* item);

#ifdef __cplusplus
}
#endif
