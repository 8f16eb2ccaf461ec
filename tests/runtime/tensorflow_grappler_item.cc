// runtime/c/extensions/grappler_item.h for TensorFlow, whose C API cannot make an item.
#include "tensorflow/c/c_api.h"
#include "tensorflow/core/grappler/grappler_item.h"

using tensorflow::grappler::GrapplerItem;

extern "C" GrapplerItem* TF_NewGrapplerItem(TF_Graph* graph, TF_Status* status) {
  TF_Buffer* buffer = TF_NewBuffer();
  TF_GraphToGraphDef(graph, buffer, status);
  auto* item = new GrapplerItem;
  if (!item->graph.ParseFromArray(buffer->data, buffer->length)) {
    TF_SetStatus(status, TF_INTERNAL, "the GraphDef does not parse");
  }
  TF_DeleteBuffer(buffer);
  return item;
}

extern "C" void TF_DeleteGrapplerItem(GrapplerItem* item) { delete item; }
