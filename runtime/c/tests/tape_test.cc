#include "runtime/c/extensions/tape.h"

#include <cmath>
#include <functional>
#include <optional>

#include "runtime/c/extensions/parallel_device.h"
#include "runtime/testing/eager.h"

namespace runtime::cc {
namespace {

using Inputs = std::vector<Handle>;
using Model = std::function<Handle(const Inputs&)>;

class Tape {
 public:
  Tape(TFE_Context* context, const Inputs& watched)
      : tape_(Checked(TFE_NewTape, context), TFE_DeleteTape) {
    for (const Handle& handle : watched) Checked(TFE_TapeWatch, tape_.get(), handle.get());
  }

  std::optional<Handle> Gradient(const Handle& target, const Handle& source,
                                 TFE_TensorHandle* weights = nullptr) const {
    TFE_TensorHandle* sources[] = {source.get()};
    TFE_TensorHandle* gradient;
    Checked(TFE_TapeGradient, tape_.get(), target.get(), weights, sources, 1, &gradient);
    return gradient ? std::optional(Handle(gradient)) : std::nullopt;
  }

 private:
  Owned<TFE_Tape> tape_;
};

// Uneven, so that a transposed or misplaced element shows, and away from Relu's kink.
Handle Sample(const Dims& dims) {
  static int count;
  int64_t size = 1;
  for (int64_t each : dims) size *= each;
  std::vector<float> values(size);
  for (float& value : values) {
    ++count;
    value = (count % 3 ? 1 : -1) * (0.3f + count * 37 % 101 / 101.0f);
  }
  return Floats(dims, values);
}

void MatchesFiniteDifferences(const Scope& on, const std::vector<Dims>& shapes, Model model) {
  constexpr float kStep = 0.01f;
  Inputs inputs;
  for (const Dims& dims : shapes) inputs.push_back(Sample(dims));
  const Tape tape(on.context, inputs);
  const Handle output = model(inputs);
  const Handle weights = Sample(output.dims());

  const auto loss_if_moved = [&](size_t input, size_t element, float step) {
    std::vector<float> values = inputs[input].values<float>();
    values[element] += step;
    Inputs moved = inputs;
    moved[input] = Floats(shapes[input], values);
    double loss = 0;
    for (float term : Mul(on, model(moved), weights).values<float>()) loss += term;
    return loss;
  };
  for (size_t input = 0; input < inputs.size(); ++input) {
    const Handle gradient = tape.Gradient(output, inputs[input], weights.get()).value();
    CHECK(gradient.dims() == shapes[input]);
    const std::vector<float> exact = gradient.values<float>();
    for (size_t i = 0; i < exact.size(); ++i) {
      const double rise = loss_if_moved(input, i, kStep) - loss_if_moved(input, i, -kStep);
      CHECK(std::abs(exact[i] - rise / (2 * kStep)) < 2e-3 * (1 + std::abs(exact[i])));
    }
  }
}

void DifferentiatesEachOp(const Scope& on) {
  const auto check = [&](const std::vector<Dims>& shapes, Model model) {
    MatchesFiniteDifferences(on, shapes, model);
  };
  for (auto unary : {Identity, Neg, Relu}) {
    check({{2, 3}}, [&](const Inputs& x) { return unary(on, x[0]); });
  }
  for (auto binary : {Add, AddV2, Sub, Mul}) {
    for (const Dims& other : {Dims{2, 1, 3}, Dims{4, 1}, Dims{}}) {
      check({{2, 1, 3}, other}, [&](const Inputs& x) { return binary(on, x[0], x[1]); });
    }
  }
  for (bool flip_a : {false, true}) {
    for (bool flip_b : {false, true}) {
      check({flip_a ? Dims{3, 2} : Dims{2, 3}, flip_b ? Dims{4, 3} : Dims{3, 4}},
            [&](const Inputs& x) { return MatMul(on, x[0], x[1], flip_a, flip_b); });
    }
  }
  for (bool keep_dims : {false, true}) {
    check({{2, 3, 2}}, [&](const Inputs& x) { return Sum(on, x[0], Vector({-1, 0}), keep_dims); });
  }
  check({{2, 3}}, [&](const Inputs& x) { return Reshape(on, x[0], Vector({3, -1})); });
  check({{}}, [&](const Inputs& x) { return Fill(on, Vector({2, 3}), x[0]); });
  check({{2, 3}}, [&](const Inputs& x) { return Reshape(on, x[0], Shape(on, x[0], TF_INT64)); });
  check({{3}, {3}}, [&](const Inputs& x) { return ReluGrad(on, x[0], x[1]); });
  check({{2}, {2}}, [&](const Inputs& x) {
    const Inputs copies = IdentityN(on, {x[0], Vector({1}), x[1].To(on)});
    return Sub(on, Mul(on, copies[0], x[0]), copies[2]);
  });

  Graph graph;
  const TF_Output x = graph.Input(TF_FLOAT);
  const TF_Output square = graph.Apply("MatMul", {x, graph.Apply("Relu", {x})});
  Checked(TFE_ContextAddFunction, on.context, graph.ToFunction("Square", {square}).get());
  check({{2, 2}}, [&](const Inputs& x) { return Op(on, "Square").Input(x).Run(1)[0]; });
}

void DifferentiatesTwice(const Scope& on) {
  const Handle x = Floats({}, {5});
  const Tape tape(on.context, {x});
  const Handle slope = *tape.Gradient(Mul(on, Mul(on, x, x), x), x);
  CHECK(Holds(slope, {}, {75}) && Holds(*tape.Gradient(slope, x), {}, {30}));
}

void DifferentiatesDoubles(const Scope& on) {
  const Handle x = Handle::Of<double>({2}, {3, 0x1p30 + 1});
  const Tape tape(on.context, {x});
  const Handle total = Sum(on, Mul(on, x, x), Handle::Of<int64_t>({}, {0}));
  CHECK(Holds<double>(*tape.Gradient(total, x), {2}, {6, 0x1p31 + 2}));
  CHECK_THROWS(tape.Gradient(total, x, Floats({}, {1}).get()), TF_INVALID_ARGUMENT);
}

void WorksOnAParallelDevice(TFE_Context* context) {
  const Scope on{context, WholeName("PARALLEL:0")};
  const char* components[] = {"CPU:0", "CPU:0"};
  Checked(TFE_RegisterParallelDevice, context, on.device.c_str(), components, 2);
  const Handle x = TPUReplicatedInput(on, {Floats({1}, {1}), Floats({1}, {4})});
  const Tape tape(context, {x});
  const Handle y = Sum(on, Mul(on, x, x), Vector({0}));
  CHECK(Holds(TPUReplicatedOutput(on, *tape.Gradient(y, x), 2)[1], {1}, {8}));
  CHECK_THROWS(tape.Gradient(TPUReplicatedOutput(on, y, 2)[0], x), TF_UNIMPLEMENTED);
}

void TellsWhatItCannotKnow(const Scope& on) {
  const Handle x = Floats({}, {1});
  const Handle unused = Floats({}, {2});
  const Handle before = Neg(on, x);
  const Tape tape(on.context, {x, unused});
  CHECK(!tape.Gradient(Neg(on, x), unused) && !tape.Gradient(before, x));
  CHECK(Holds(*tape.Gradient(x, x), {}, {1}));
  CHECK_THROWS(tape.Gradient(x, before), TF_INVALID_ARGUMENT);
  CHECK_THROWS(tape.Gradient(x, x, Floats({1}, {1}).get()), TF_INVALID_ARGUMENT);
  CHECK_THROWS(Tape(on.context, {Vector({1})}), TF_INVALID_ARGUMENT);
}

}  // namespace
}  // namespace runtime::cc

// Its optional argument is the device.
int main(int argc, char** argv) {
  using namespace runtime::cc;
  for (bool is_async : {false, true}) {
    const Context context(is_async);
    const Scope on{context, argc > 1 ? argv[1] : ""};
    DifferentiatesEachOp(on);
    DifferentiatesTwice(on);
    DifferentiatesDoubles(on);
    WorksOnAParallelDevice(context);
    TellsWhatItCannotKnow(on);
  }
}
