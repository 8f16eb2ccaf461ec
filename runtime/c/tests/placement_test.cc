// Placement, async order and cancellation, on two devices that this test provides and can hold up.
#include <atomic>
#include <future>
#include <thread>

#include "runtime/c/extensions/parallel_device.h"
#include "runtime/cpu/cpu_device.h"
#include "runtime/testing/eager.h"

namespace runtime {
namespace {

std::atomic<int> computed;
std::function<void()> before_computing = [] {};

struct SlowDevice : CpuDevice {
  using CpuDevice::CpuDevice;

  Tensor Compute(const Operation& op, const std::vector<Tensor>& inputs,
                 const Shape& output) const override {
    before_computing();
    ++computed;
    return CpuDevice::Compute(op, inputs, output);
  }
};

}  // namespace

Accelerators FindAccelerators() {
  return {{new SlowDevice("SLOW", 0), new SlowDevice("SLOW", 1)}, ""};
}

namespace cc {
namespace {

void PrefersAccelerators() {
  const Context context;
  const Handle x = Floats({}, {1});
  CHECK((context.DeviceNames() == std::vector{kCpu, WholeName("SLOW:0"), WholeName("SLOW:1")}));
  CHECK(Neg({context, ""}, x).device() == WholeName("SLOW:0"));
  CHECK(Neg({context, "/device:SLOW"}, x).device() == WholeName("SLOW:0"));
  CHECK(Neg({context, "/task:0/device:SLOW:1"}, x).device() == WholeName("SLOW:1"));
  CHECK(Neg({context, "/cpu:0"}, x).device() == kCpu);
  CHECK(Contains(MessageOf([&] { Neg({context, "SLOW:2"}, x); }), "the last is"));
  CHECK_THROWS(Neg({context, "/job:other/device:SLOW:0"}, x), TF_INVALID_ARGUMENT);
}

void FollowsThePolicy() {
  const Handle x = Floats({2}, {1, 2});
  const Context strict(false, TFE_DEVICE_PLACEMENT_EXPLICIT);
  const Scope on{strict, "SLOW:1"};
  CHECK_THROWS(Neg(on, x), TF_INVALID_ARGUMENT);
  CHECK_THROWS(Neg(on, Vector({1})), TF_INVALID_ARGUMENT);
  CHECK(Holds(Sum(on, x.To(on), Vector({0})), {}, {3}));

  const Context for_ints(false, TFE_DEVICE_PLACEMENT_SILENT_FOR_INT32);
  CHECK_THROWS(Neg({for_ints, "SLOW:1"}, x), TF_INVALID_ARGUMENT);
  CHECK(Holds<int>(Neg({for_ints, "SLOW:1"}, Vector({1})), {1}, {-1}));
  CHECK(Holds(Neg({Context(false, TFE_DEVICE_PLACEMENT_WARN), ""}, x), {2}, {-1, -2}));
}

void FunctionsHonourRequestedDevices() {
  const Context context;
  Graph graph;
  const TF_Output x = graph.Input(TF_FLOAT);
  std::vector<TF_Output> outputs;
  for (const char* device : {"", "SLOW:0", "/device:SLOW", "/job:localhost", "CPU:0"}) {
    outputs.push_back(graph.Apply("Neg", {x}, device));
  }
  outputs.push_back(graph.Apply("Neg", {x}, "SLOW:0"));
  TF_SetRequestedDevice(graph.get(), outputs.back().oper, "/cpu:0");
  outputs.push_back(graph.Apply("StringFormat", {x}));
  Checked(TFE_ContextAddFunction, context, graph.ToFunction("Spread", outputs).get());

  const auto ran_on = [&](const char* device) {
    std::string names;
    for (const Handle& output : Op({context, device}, "Spread").Input(Floats({}, {1})).Run(7)) {
      names += Checked(TFE_TensorHandleBackingDeviceName, output.get()) + WholeName("").size();
      names += " ";
    }
    return names;
  };
  CHECK(ran_on("SLOW:1") == "SLOW:1 SLOW:0 SLOW:1 SLOW:1 CPU:0 CPU:0 CPU:0 ");
  CHECK(ran_on("CPU:0") == "CPU:0 SLOW:0 SLOW:0 CPU:0 CPU:0 CPU:0 CPU:0 ");
}

// If anything asked for a shape before the release, this would never end.
void QueuesOnACustomDeviceWithoutWaitingForShapes() {
  const Context context(/*is_async=*/true);
  const Scope on{context, WholeName("PARALLEL:0")};
  const char* components[] = {"SLOW:0", "SLOW:1"};
  Checked(TFE_RegisterParallelDevice, context, on.device.c_str(), components, 2);
  std::promise<void> released;
  before_computing = [release = released.get_future().share()] { release.wait(); };
  computed = 0;

  const Handle x = Neg(on, Floats({2}, {1, 2}));
  const Handle y = Reshape(on, Mul(on, x, x), Shape(on, x, TF_INT32));
  const Handle part = TPUReplicatedOutput(on, y, 2)[1];
  CHECK(computed == 0 && y.dtype() == TF_FLOAT && y.device() == on.device);
  released.set_value();
  CHECK(y.dims() == Dims{2} && Holds(part, {2}, {1, 4}));
  before_computing = [] {};
}

void CancelsWhatHasNotStarted() {
  const Context context(/*is_async=*/true);
  const Owned<TFE_CancellationManager> manager(TFE_NewCancellationManager(),
                                               TFE_DeleteCancellationManager);
  const auto negate = [&](const Handle& x) {
    Op op({context, ""}, "Neg");
    Checked(TFE_OpSetCancellationManager, op.get(), manager.get());
    return op.Input(x).Run(1)[0];
  };
  std::promise<void> started, released;
  before_computing = [&] { started.set_value(), released.get_future().wait(); };
  computed = 0;

  const Handle running = negate(Floats({}, {1}));
  const Handle queued = negate(running);
  const Handle unrelated = Neg({context, ""}, Floats({}, {2}));
  started.get_future().wait();
  CHECK(computed == 0 && queued.dtype() == TF_FLOAT && queued.device() == WholeName("SLOW:0"));
  TFE_CancellationManagerStartCancel(manager.get());
  released.set_value();

  CHECK(Holds(running, {}, {-1}));
  CHECK_THROWS(queued.dims(), TF_CANCELLED);
  CHECK_THROWS(unrelated.Resolve(), TF_CANCELLED);
  CHECK_THROWS(Checked(TFE_ContextAsyncWait, context), TF_CANCELLED);
  CHECK(computed == 1);
  before_computing = [] {};
  CHECK(Holds(Neg({context, ""}, running), {}, {1}));
  CHECK_THROWS(Neg({context, ""}, queued).Resolve(), TF_CANCELLED);
}

void ServesSeveralThreads(bool is_async) {
  std::vector<Handle> totals(4, Floats({}, {0}));
  {
    const Context context(is_async);
    std::vector<std::thread> threads;
    for (Handle& total : totals) {
      threads.emplace_back([&] {
        for (int i = 0; i < 500; ++i) total = AddV2({context, ""}, total, Floats({}, {1}));
      });
    }
    for (std::thread& thread : threads) thread.join();
  }
  for (const Handle& total : totals) CHECK(Holds(total, {}, {500}));
}

}  // namespace
}  // namespace cc
}  // namespace runtime

int main() {
  using namespace runtime::cc;
  PrefersAccelerators();
  FollowsThePolicy();
  FunctionsHonourRequestedDevices();
  QueuesOnACustomDeviceWithoutWaitingForShapes();
  CancelsWhatHasNotStarted();
  ServesSeveralThreads(false);
  ServesSeveralThreads(true);
}
