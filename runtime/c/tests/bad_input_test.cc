// Arguments that are not null, but wrong. null_test.py covers the null ones.
#include <climits>

#include "runtime/c/c_api_experimental.h"
#include "runtime/c/extensions/grappler_item.h"
#include "runtime/testing/eager.h"

namespace runtime::cc {
namespace {

constexpr int64_t kHuge = int64_t{1} << 40;

void RefusesImpossibleTensors() {
  const auto refused = [](TF_DataType dtype, const Dims& dims) {
    return !TF_AllocateTensor(dtype, dims.data(), dims.size(), SIZE_MAX);
  };
  CHECK(refused(TF_FLOAT, {-1}) && refused(TF_FLOAT, {kHuge, kHuge}));
  CHECK(refused(TF_FLOAT, {0, kHuge, kHuge}) && refused(TF_FLOAT, {int64_t{1} << 62}));
  CHECK(refused(TF_FLOAT, {int64_t{1} << 58}) && refused(TF_FLOAT, Dims(255, 1)));
  CHECK(refused(static_cast<TF_DataType>(77), {1}) && refused(TF_VARIANT, {1}));
  CHECK(!TF_AllocateTensor(TF_FLOAT, &kHuge, INT_MAX, 4));
}

void RefusesImpossibleResults(const Scope& on) {
  const auto product = [&](int64_t size) {
    return MatMul(on, Floats({size, 0}, {}), Floats({0, size}, {}));
  };
  CHECK_THROWS(product(kHuge), TF_INVALID_ARGUMENT);
  CHECK_THROWS(product(1 << 29), TF_RESOURCE_EXHAUSTED);
  const Handle one = Floats({}, {1});
  CHECK_THROWS(Reshape(on, one, Vector({INT_MAX, INT_MAX, INT_MAX, -1})), TF_INVALID_ARGUMENT);
  CHECK_THROWS(Reshape(on, one, Vector(std::vector(255, 1))), TF_INVALID_ARGUMENT);
  CHECK_THROWS(Sum(on, one, Vector({INT_MIN})), TF_INVALID_ARGUMENT);
  CHECK_THROWS(Sum(on, one, Handle::Of<int64_t>({}, {INT64_MIN})), TF_INVALID_ARGUMENT);
  CHECK_THROWS(Fill(on, Handle::Of<int64_t>({2}, {kHuge, kHuge}), one), TF_INVALID_ARGUMENT);
  CHECK_THROWS(Shape(on, Floats({0, kHuge}, {}), TF_INT32), TF_INVALID_ARGUMENT);
  const Handle deep = Reshape(on, one, Vector(std::vector(254, 1)));
  CHECK(Holds(AddV2(on, deep, deep), Dims(254, 1), {2}));
  CHECK(Neg(on, Floats(Dims(254, 0), {})).size() == 0);
  CHECK_THROWS(Checked(TFE_TensorHandleDim, one.get(), 0), TF_INVALID_ARGUMENT);
}

void SaysWhatItLacks(const Scope& on) {
  CHECK(Contains(MessageOf([&] { Op(on, "Conv2D"); }), "'Conv2D'"));
  const Handle half = Handle::Of(TF_HALF, {}, "\0\0", 2);
  CHECK(Reshape(on, half, Vector({1})).dtype() == TF_HALF);
  CHECK_THROWS(Neg(on, half), TF_UNIMPLEMENTED);
  CHECK_THROWS(Fill(on, Vector({1}), half), TF_UNIMPLEMENTED);
  CHECK_THROWS(StringFormat(on, {half}, "%s", 3), TF_UNIMPLEMENTED);
  const Handle x = Floats({}, {1});
  CHECK_THROWS(Op(on, "Equal").Input({x, x}).Attr("incompatible_shape_error", false).Run(1),
               TF_UNIMPLEMENTED);
  CHECK_THROWS(Checked(TF_NewSession, nullptr, nullptr), TF_UNIMPLEMENTED);
  CHECK_THROWS(Checked(TF_GraphImportGraphDef, nullptr, nullptr, nullptr), TF_UNIMPLEMENTED);
}

void RefusesWrongAttributes(const Scope& on) {
  const Handle x = Floats({1, 1}, {1});
  CHECK_THROWS(Op(on, "MatMul").Input({x, x}).Attr("transpose_a", int64_t{1}).Run(1),
               TF_INVALID_ARGUMENT);
  CHECK_THROWS(Op(on, "Neg").Input(x).Attr(nullptr, true).Run(1), TF_INVALID_ARGUMENT);
  CHECK_THROWS(Op(on, "TPUReplicatedOutput").Input(x).Attr("num_replicas", kHuge).Run(1),
               TF_INVALID_ARGUMENT);
  CHECK_THROWS(Shape(on, x, TF_FLOAT), TF_INVALID_ARGUMENT);
  CHECK_THROWS(Op(on, "StringFormat").Input(x).Attr("placeholder", std::string()).Run(1),
               TF_INVALID_ARGUMENT);
  CHECK_THROWS(Op(on, "Const").Run(1), TF_INVALID_ARGUMENT);
  CHECK_THROWS(Op(on, "IdentityN").Run(1), TF_INVALID_ARGUMENT);
  CHECK_THROWS(Op(on, "Neg").Input(x).Run(-1), TF_INVALID_ARGUMENT);
}

void RefusesWrongShapeLists(const Scope& on) {
  const Owned<TF_ShapeAndTypeList> list(TF_NewShapeAndTypeList(2), TF_DeleteShapeAndTypeList);
  const auto infer = [&](const char* op, const Dims& a, const Dims& b) {
    TF_ShapeAndTypeListSetShape(list.get(), 0, a.data(), a.size());
    TF_ShapeAndTypeListSetShape(list.get(), 1, b.data(), b.size());
    TF_ShapeAndTypeList* outputs;
    Checked(TFE_InferShapes, Op(on, op).get(), list.get(), nullptr, nullptr, nullptr, &outputs,
            nullptr);
    TF_DeleteShapeAndTypeList(outputs);
  };
  TF_ShapeAndTypeListSetUnknownShape(list.get(), 2);
  CHECK(!TF_NewShapeAndTypeList(-1));
  CHECK_THROWS(infer("Neg", {1}, {1}), TF_INVALID_ARGUMENT);
  CHECK_THROWS(infer("Mul", {-2}, {1}), TF_INVALID_ARGUMENT);
  CHECK_THROWS(infer("Mul", Dims(255, 1), {1}), TF_INVALID_ARGUMENT);
  CHECK_THROWS(infer("Mul", {kHuge, 1}, {kHuge}), TF_INVALID_ARGUMENT);
  CHECK_THROWS(infer("Reshape", {1}, {kHuge}), TF_INVALID_ARGUMENT);
}

void RefusesWrongGraphs(const Scope& on) {
  Graph graph, other;
  const TF_Output x = graph.Input(TF_FLOAT);
  CHECK_THROWS(graph.Input(static_cast<TF_DataType>(77)), TF_INVALID_ARGUMENT);
  CHECK_THROWS(graph.Input(TF_RESOURCE), TF_UNIMPLEMENTED);
  CHECK_THROWS(other.Apply("Neg", {x}), TF_INVALID_ARGUMENT);
  CHECK_THROWS(graph.Apply("Neg", {{x.oper, 1}}), TF_OUT_OF_RANGE);
  CHECK_THROWS(graph.Apply("Neg", {{nullptr, 0}}), TF_INVALID_ARGUMENT);
  CHECK_THROWS(other.ToFunction("Foreign", {x}), TF_INVALID_ARGUMENT);
  CHECK_THROWS(Checked(TFE_ContextAddFunction, on.context, graph.ToFunction("Neg", {x}).get()),
               TF_INVALID_ARGUMENT);
  const TF_Output lost = graph.Apply("Neg", {x}, "GPU:99");
  Checked(TFE_ContextAddFunction, on.context, graph.ToFunction("Lost", {lost}).get());
  CHECK_THROWS(Op(on, "Lost").Input(Floats({}, {1})).Run(1), TF_INVALID_ARGUMENT);
}

// A shape that is set late reaches the whole graph, and so can contradict what was built on it.
void NamesTheNodeThatAShapeContradicts() {
  Graph graph;
  const TF_Output x = graph.Input(TF_FLOAT);
  const TF_Output sum = graph.Apply("AddV2", {x, graph.Constant(Floats({2}, {1, 2}))});
  const auto infer = [&](const Dims& dims, bool is_aggressive) {
    Checked(TF_GraphSetTensorShape, graph.get(), x, dims.data(), dims.size());
    const Owned<TF_GrapplerItem> item(Checked(TF_NewGrapplerItem, graph.get()),
                                      TF_DeleteGrapplerItem);
    const Owned<TF_GraphProperties> all(TF_NewGraphProperties(item.get()),
                                        TF_DeleteGraphProperties);
    Checked(TF_InferStatically, all.get(), false, is_aggressive, false, false);
  };
  infer({-1}, false);
  CHECK_THROWS(infer({-1}, true), TF_UNIMPLEMENTED);
  CHECK(MessageOf([&] { infer({3}, false); }) ==
        TF_OperationName(sum.oper) + std::string(": incompatible shapes [3] and [2]"));
}

void DistrustsCustomDevices(TFE_Context* context) {
  const Scope on{context, WholeName("LAZY:0")};
  const auto add = [&](const TFE_CustomDevice& device) {
    Checked(TFE_RegisterCustomDevice, context, device, on.device.c_str(), nullptr);
  };
  TFE_CustomDevice lazy{};
  lazy.delete_device = [](void*) {};
  CHECK_THROWS(add(lazy), TF_INVALID_ARGUMENT);
  lazy.copy_tensor_to_device = [](auto...) -> TFE_TensorHandle* { return nullptr; };
  lazy.copy_tensor_from_device = [](auto...) -> TFE_TensorHandle* { return nullptr; };
  lazy.execute = [](auto...) {};
  lazy.version = 3;
  CHECK(Contains(MessageOf([&] { add(lazy); }), "version is 3"));
  lazy.version = TFE_CUSTOM_DEVICE_VERSION;
  add(lazy);
  CHECK_THROWS(Floats({}, {1}).To(on), TF_INTERNAL);
  CHECK_THROWS(Neg(on, Floats({}, {1})), TF_INTERNAL);
}

}  // namespace
}  // namespace runtime::cc

int main() {
  using namespace runtime::cc;
  const Context context;
  const Scope on{context, "CPU:0"};
  RefusesImpossibleTensors();
  RefusesImpossibleResults(on);
  SaysWhatItLacks(on);
  RefusesWrongAttributes(on);
  RefusesWrongShapeLists(on);
  RefusesWrongGraphs(on);
  NamesTheNodeThatAShapeContradicts();
  DistrustsCustomDevices(context);
}
