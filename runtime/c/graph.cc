#include "runtime/c/graph.h"

#include <algorithm>

#include "runtime/c/protos.h"

using namespace runtime;

TensorSpec& runtime::SpecOf(const TF_Graph* graph, TF_Output output) {
  TF_Operation& node = Required(output.oper, "the output's operation");
  if (node.graph != &Required(graph, "graph")) {
    throw InvalidArgument(node.name + " is in another graph");
  }
  return ItemAt(node.outputs, output.index, "output", TF_OUT_OF_RANGE);
}

TF_Graph* TF_NewGraph() {
  return Guarded(nullptr, nullptr, [] { return new TF_Graph; });
}

void TF_DeleteGraph(TF_Graph* graph) { delete graph; }

TF_OperationDescription* TF_NewOperation(TF_Graph* graph, const char* op_type,
                                         const char* oper_name) {
  auto* desc = new (std::nothrow) TF_OperationDescription{graph};
  if (!desc) return nullptr;
  desc->error.Try([&] {
    desc->node.graph = &Required(graph, "graph");
    desc->node.name = RequiredText(oper_name, "oper_name");
    desc->node.operation.definition = FindOp(RequiredText(op_type, "op_type"));
    if (!desc->node.operation.definition) throw NoSuchOp(op_type, TF_INVALID_ARGUMENT);
  });
  return desc;
}

void TF_SetDevice(TF_OperationDescription* desc, const char* device) {
  if (desc) desc->error.Try([&] { desc->node.device = RequiredText(device, "device"); });
}

void TF_AddInput(TF_OperationDescription* desc, TF_Output input) {
  TF_AddInputList(desc, &input, 1);
}

void TF_AddInputList(TF_OperationDescription* desc, const TF_Output* inputs, int num_inputs) {
  if (!desc) return;
  desc->error.Try([&] {
    for (TF_Output input : ToVector(inputs, num_inputs, "inputs")) {
      desc->node.inputs.push_back(input);
    }
  });
}

TF_Operation* TF_FinishOperation(TF_OperationDescription* desc, TF_Status* status) {
  const std::unique_ptr<TF_OperationDescription> owned(desc);
  return Guarded(status, nullptr, [&] {
    Required(desc, "desc").error.Rethrow();
    TF_Graph& graph = *desc->graph;
    TF_Operation& node = desc->node;
    if (graph.by_name.count(node.name)) {
      throw InvalidArgument("the graph already has an operation named " + node.name);
    }
    Specs inputs;
    for (TF_Output input : node.inputs) inputs.push_back(SpecOf(&graph, input));
    node.outputs = node.operation.Outputs(inputs);
    node.operation.attributes.merge(node.operation.definition->InferredAttributes(TypesOf(inputs)));
    return graph.Add(node);
  });
}

TF_Operation* TF_GraphOperationByName(TF_Graph* graph, const char* oper_name) {
  return Guarded(nullptr, nullptr, [&] {
    return Required(graph, "graph").by_name.at(RequiredText(oper_name, "oper_name"));
  });
}

TF_Operation* TF_GraphNextOperation(TF_Graph* graph, size_t* pos) {
  return graph && pos && *pos < graph->operations.size() ? &graph->operations[(*pos)++] : nullptr;
}

void TF_SetRequestedDevice(TF_Graph*, TF_Operation* op, const char* device) {
  if (op && device) Guarded(nullptr, [&] { op->device = device; });
}

void TF_SetFullType(TF_Graph*, TF_Operation* op, const TF_Buffer* full_type_proto) {
  Guarded(nullptr, [&] {
    const TF_Buffer& proto = Required(full_type_proto, "full_type_proto");
    Required(op, "op").full_type = ToBytes(proto.data, proto.length);
  });
}

void TF_OperationToNodeDef(TF_Operation* oper, TF_Buffer* output_node_def, TF_Status* status) {
  Guarded(status, [&] {
    std::vector<std::string> inputs;
    for (const auto& [source, index] : Required(oper, "oper").inputs) {
      inputs.push_back(source->name + (index > 0 ? ":" + std::to_string(index) : ""));
    }
    FillBuffer(output_node_def, NodeDefProto(*oper, inputs));
  });
}

const char* TF_OperationName(TF_Operation* oper) { return oper ? oper->name.c_str() : nullptr; }

const char* TF_OperationOpType(TF_Operation* oper) {
  return oper ? oper->operation.definition->name : nullptr;
}

const char* TF_OperationDevice(TF_Operation* oper) { return oper ? oper->device.c_str() : nullptr; }

int TF_OperationNumInputs(TF_Operation* oper) { return oper ? oper->inputs.size() : 0; }

int TF_OperationNumOutputs(TF_Operation* oper) { return oper ? oper->outputs.size() : 0; }

TF_Output TF_OperationInput(TF_Input in) {
  const bool exists = in.index >= 0 && in.index < TF_OperationNumInputs(in.oper);
  return exists ? in.oper->inputs[in.index] : TF_Output{};
}

TF_DataType TF_OperationInputType(TF_Input in) {
  return TF_OperationOutputType(TF_OperationInput(in));
}

TF_DataType TF_OperationOutputType(TF_Output out) {
  const bool exists = out.index >= 0 && out.index < TF_OperationNumOutputs(out.oper);
  return exists ? out.oper->outputs[out.index].dtype : TF_DataType{};
}

int TF_GraphGetTensorNumDims(TF_Graph* graph, TF_Output output, TF_Status* status) {
  return Guarded(status, -1, [&] {
    const PartialShape& shape = SpecOf(graph, output).shape;
    return shape ? static_cast<int>(shape->size()) : -1;
  });
}

void TF_GraphGetTensorShape(TF_Graph* graph, TF_Output output, int64_t* dims, int num_dims,
                            TF_Status* status) {
  Guarded(status, [&] {
    const PartialShape& shape = SpecOf(graph, output).shape;
    if (num_dims != (shape ? static_cast<int>(shape->size()) : -1)) {
      throw InvalidArgument("num_dims is not the rank of " + ToString(shape));
    }
    if (num_dims > 0) std::copy(shape->begin(), shape->end(), &Required(dims, "dims"));
  });
}

void TF_GraphSetTensorShape(TF_Graph* graph, TF_Output output, const int64_t* dims, int num_dims,
                            TF_Status* status) {
  Guarded(status, [&] {
    PartialShape& shape = SpecOf(graph, output).shape;
    shape = Merge(shape, ToPartialShape(dims, num_dims));
  });
}
