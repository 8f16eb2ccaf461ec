#include <set>
#include <utility>

#include "runtime/c/graph.h"
#include "runtime/c/protos.h"

using namespace runtime;

namespace {

using Key = std::pair<const TF_Operation*, int>;

Key KeyOf(TF_Output output) { return {output.oper, output.index}; }

template <typename Numbers>
std::string Describe(const Numbers& numbers) {
  return ToString(Shape(numbers.begin(), numbers.end()));
}

std::string Describe(const Function& function) {
  std::string text = Describe(function.input_types) + Describe(function.outputs);
  for (const Function::Step& step : function.steps) {
    text += step.operation.definition->name + Describe(step.inputs) + step.device + "\n" +
            step.full_type + "\n";
    for (const auto& [name, value] : step.operation.attributes) {
      text += name + "=" + AttrValueProto(*value) + "\n";
    }
  }
  return text;
}

class Builder {
 public:
  Builder(const TF_Graph& graph, const std::vector<TF_Output>& inputs) : graph_(graph) {
    for (TF_Output input : inputs) {
      function_.input_types.push_back(SpecOf(&graph, input).dtype);
      if (!numbers_.emplace(KeyOf(input), count_++).second) {
        throw InvalidArgument(input.oper->name + " is among the inputs twice");
      }
    }
  }

  void TakeAllButInputs() {
    for (const TF_Operation& node : graph_.operations) body_.insert(&node);
    for (const auto& [input, number] : numbers_) {
      if (input.first->outputs.size() > 1) {
        throw InvalidArgument(input.first->name + " has several outputs, so list the operations");
      }
      body_.erase(input.first);
    }
  }

  void Take(const std::vector<const TF_Operation*>& nodes) {
    for (const TF_Operation* node : nodes) body_.insert(&Required(node, "an operation"));
  }

  Function Finish(const std::vector<TF_Output>& outputs) {
    for (TF_Output output : outputs) {
      function_.output_types.push_back(SpecOf(&graph_, output).dtype);
      Need(output);
    }
    for (auto node = graph_.operations.rbegin(); node != graph_.operations.rend(); ++node) {
      if (!needed_.count(&*node)) continue;
      for (TF_Output input : node->inputs) Need(input);
    }
    for (const TF_Operation& node : graph_.operations) {
      if (!needed_.count(&node)) continue;
      function_.steps.push_back({node, Numbers(node.inputs), node.outputs.size()});
      // An output that is also an input keeps the argument's number.
      for (size_t i = 0; i < node.outputs.size(); ++i) numbers_.emplace(Key(&node, i), count_++);
    }
    function_.outputs = Numbers(outputs);
    return function_;
  }

 private:
  void Need(TF_Output output) {
    if (numbers_.count(KeyOf(output))) return;
    if (!body_.count(output.oper)) {
      throw InvalidArgument(output.oper->name + " is neither an input nor in the function's body");
    }
    needed_.insert(output.oper);
  }

  std::vector<size_t> Numbers(const std::vector<TF_Output>& outputs) const {
    std::vector<size_t> numbers;
    for (TF_Output output : outputs) numbers.push_back(numbers_.at(KeyOf(output)));
    return numbers;
  }

  const TF_Graph& graph_;
  std::set<const TF_Operation*> body_, needed_;
  std::map<Key, size_t> numbers_;
  size_t count_ = 0;
  Function function_;
};

}  // namespace

TF_Function* TF_GraphToFunction(const TF_Graph* fn_body, const char* fn_name,
                                unsigned char append_hash_to_fn_name, int num_opers,
                                const TF_Operation* const* opers, int ninputs,
                                const TF_Output* inputs, int noutputs, const TF_Output* outputs,
                                const char* const* output_names, const TF_FunctionOptions*,
                                const char*, TF_Status* status) {
  return Guarded(status, nullptr, [&] {
    Builder builder(Required(fn_body, "fn_body"), ToVector(inputs, ninputs, "inputs"));
    if (num_opers == -1) {
      builder.TakeAllButInputs();
    } else {
      builder.Take(ToVector(opers, num_opers, "opers"));
    }
    Function function = builder.Finish(ToVector(outputs, noutputs, "outputs"));
    function.name = RequiredText(fn_name, "fn_name");
    for (int i = 0; i < noutputs; ++i) {
      const char* name = output_names ? output_names[i] : nullptr;
      function.output_names.push_back(name ? name : "output_" + std::to_string(i));
    }
    function.definition = Describe(function);
    if (append_hash_to_fn_name) {
      function.name += "_" + std::to_string(std::hash<std::string>()(function.definition));
    }
    return new TF_Function{std::make_shared<Function>(std::move(function))};
  });
}

const char* TF_FunctionName(TF_Function* func) {
  return func ? func->function->name.c_str() : nullptr;
}

void TF_FunctionToFunctionDef(TF_Function* func, TF_Buffer* output_func_def, TF_Status* status) {
  Guarded(status,
          [&] { FillBuffer(output_func_def, FunctionDefProto(*Required(func, "func").function)); });
}

void TF_DeleteFunction(TF_Function* func) { delete func; }
