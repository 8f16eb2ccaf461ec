#include "runtime/c/extensions/grappler_item.h"
#include "runtime/c/graph.h"
#include "runtime/c/protos.h"

using namespace runtime;

struct TF_GrapplerItem {
  TF_Graph graph;
};

struct TF_GraphProperties {
  using Lists = std::map<std::string, std::vector<std::string>>;  // serialized, by operation

  const TF_GrapplerItem& item;
  Lists inputs{}, outputs{};
};

namespace {

// Unlike TF_FinishOperation, this also knows the shapes that were set after the node was made.
Specs InferOutputs(const TF_Operation& node, const Specs& inputs) {
  try {
    Specs outputs = node.operation.Outputs(inputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      outputs[i].shape = Merge(outputs[i].shape, node.outputs[i].shape);
    }
    return outputs;
  } catch (const Error& error) {
    throw Error(error.code(), node.name + ": " + error.what());
  }
}

std::vector<std::string> Serialized(const Specs& specs, bool with_values) {
  std::vector<std::string> list;
  for (const TensorSpec& spec : specs) list.push_back(TensorPropertiesProto(spec, with_values));
  return list;
}

using Side = TF_GraphProperties::Lists TF_GraphProperties::*;

std::vector<std::string> ListOf(TF_GraphProperties* properties, Side side, const char* name) {
  const TF_GraphProperties::Lists& lists = Required(properties, "graph_properties").*side;
  const auto found = lists.find(RequiredText(name, "name"));
  return found == lists.end() ? std::vector<std::string>() : found->second;
}

void GetSize(TF_GraphProperties* properties, Side side, const char* name, int* size,
             TF_Status* status) {
  Guarded(status, [&] { Required(size, "num_values") = ListOf(properties, side, name).size(); });
}

void GetList(TF_GraphProperties* properties, Side side, const char* name, TF_Buffer** buffers,
             int count, TF_Status* status) {
  Guarded(status, [&] {
    const std::vector<std::string> list = ListOf(properties, side, name);
    int index = 0;
    for (TF_Buffer* buffer : ToVector(buffers, count, "properties")) {
      FillBuffer(buffer, ItemAt(list, index++, "tensor"));
    }
  });
}

}  // namespace

TF_GrapplerItem* TF_NewGrapplerItem(TF_Graph* graph, TF_Status* status) {
  return Guarded(status, nullptr, [&] {
    auto item = std::make_unique<TF_GrapplerItem>();
    for (TF_Operation node : Required(graph, "graph").operations) {
      node.graph = &item->graph;
      for (TF_Output& input : node.inputs) input.oper = item->graph.by_name.at(input.oper->name);
      item->graph.Add(node);
    }
    return item.release();
  });
}

void TF_DeleteGrapplerItem(TF_GrapplerItem* item) { delete item; }

TF_GraphProperties* TF_NewGraphProperties(const TF_GrapplerItem* item) {
  return Guarded(nullptr, nullptr, [&] { return new TF_GraphProperties{Required(item, "item")}; });
}

void TF_DeleteGraphProperties(TF_GraphProperties* graph_properties) { delete graph_properties; }

void TF_InferStatically(TF_GraphProperties* graph_properties, TF_Bool,
                        TF_Bool aggressive_shape_inference, TF_Bool include_input_tensor_values,
                        TF_Bool include_output_tensor_values, TF_Status* status) {
  Guarded(status, [&] {
    TF_GraphProperties inferred{Required(graph_properties, "graph_properties").item};
    if (aggressive_shape_inference) {
      throw Error(TF_UNIMPLEMENTED, "inference runs no ops: pass 0 as aggressive_shape_inference");
    }
    std::map<const TF_Operation*, Specs> outputs;
    for (const TF_Operation& node : inferred.item.graph.operations) {
      Specs inputs;
      for (TF_Output input : node.inputs) inputs.push_back(outputs[input.oper][input.index]);
      outputs[&node] = InferOutputs(node, inputs);
      inferred.inputs[node.name] = Serialized(inputs, include_input_tensor_values);
      inferred.outputs[node.name] = Serialized(outputs[&node], include_output_tensor_values);
    }
    graph_properties->inputs.swap(inferred.inputs);
    graph_properties->outputs.swap(inferred.outputs);
  });
}

void TF_GetInputPropertiesListSize(TF_GraphProperties* graph_properties, const char* name,
                                   int* num_values, TF_Status* status) {
  GetSize(graph_properties, &TF_GraphProperties::inputs, name, num_values, status);
}

void TF_GetOutputPropertiesListSize(TF_GraphProperties* graph_properties, const char* name,
                                    int* num_values, TF_Status* status) {
  GetSize(graph_properties, &TF_GraphProperties::outputs, name, num_values, status);
}

void TF_GetInputPropertiesList(TF_GraphProperties* graph_properties, const char* name,
                               TF_Buffer** properties, int num_values, TF_Status* status) {
  GetList(graph_properties, &TF_GraphProperties::inputs, name, properties, num_values, status);
}

void TF_GetOutputPropertiesList(TF_GraphProperties* graph_properties, const char* name,
                                TF_Buffer** properties, int num_values, TF_Status* status) {
  GetList(graph_properties, &TF_GraphProperties::outputs, name, properties, num_values, status);
}
