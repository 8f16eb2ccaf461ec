// What the tests of the eager API share.
#pragma once

#include "runtime/ops/wrappers.h"
#include "runtime/testing/throws.h"

namespace runtime::cc {

inline std::string WholeName(const std::string& device) {
  return "/job:localhost/replica:0/task:0/device:" + device;
}

inline const std::string kCpu = WholeName("CPU:0");

inline Handle Floats(const Dims& dims, const std::vector<float>& values) {
  return Handle::Of(dims, values);
}

inline Handle Ints(const Dims& dims, const std::vector<int32_t>& values) {
  return Handle::Of(dims, values);
}

inline Handle Vector(const std::vector<int32_t>& values) {
  return Ints({static_cast<int64_t>(values.size())}, values);
}

template <typename T = float>
bool Holds(const Handle& handle, const Dims& dims, const std::vector<T>& values) {
  return handle.dims() == dims && handle.values<T>() == values;
}

// Empty if nothing is thrown.
template <typename Body>
std::string MessageOf(Body body) {
  const Status status;
  Guarded(status, body);
  return TF_Message(status);
}

inline bool Contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

// Builds a function through a graph.
class Graph {
 public:
  TF_Graph* get() const { return graph_.get(); }

  TF_Output Input(TF_DataType dtype) {
    TF_OperationDescription* description = Describe("Placeholder");
    TF_SetAttrType(description, "dtype", dtype);
    return inputs_.emplace_back(Finish(description));
  }

  TF_Output Constant(const Handle& value) {
    TF_OperationDescription* description = Describe("Const");
    TF_SetAttrType(description, "dtype", value.dtype());
    Checked(TF_SetAttrTensor, description, "value", value.Resolve().get());
    return Finish(description);
  }

  TF_Output Apply(const char* op, const std::vector<TF_Output>& inputs, const char* device = "") {
    TF_OperationDescription* description = Describe(op);
    TF_SetDevice(description, device);
    TF_AddInputList(description, inputs.data(), inputs.size());
    return Finish(description);
  }

  Owned<TF_Function> ToFunction(const char* name, const std::vector<TF_Output>& outputs) const {
    return {Checked(TF_GraphToFunction, graph_.get(), name, 0, -1, nullptr, inputs_.size(),
                    inputs_.data(), outputs.size(), outputs.data(), nullptr, nullptr, nullptr),
            TF_DeleteFunction};
  }

 private:
  TF_OperationDescription* Describe(const char* op) {
    return TF_NewOperation(graph_.get(), op, ("node" + std::to_string(count_++)).c_str());
  }

  TF_Output Finish(TF_OperationDescription* description) {
    return {Checked(TF_FinishOperation, description), 0};
  }

  Owned<TF_Graph> graph_{TF_NewGraph(), TF_DeleteGraph};
  std::vector<TF_Output> inputs_;
  int count_ = 0;
};

}  // namespace runtime::cc
